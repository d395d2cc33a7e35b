import google_benchmark
import workloads


def register(work):
    @google_benchmark.register(name=work.__name__)
    def benchmark(state):
        while state:
            work()


for work in workloads.interpret, workloads.sort:
    register(work)
google_benchmark.main()
