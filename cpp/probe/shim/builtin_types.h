// CUPTI's headers include CUDA's header of this name, but the probe needs nothing from it. The real
// one needs the compiler's headers, which NVIDIA's wheels of CUPTI and the runtime do not bring.
#pragma once
