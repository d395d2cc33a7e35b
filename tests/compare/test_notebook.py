from dataclasses import replace
from xml.etree import ElementTree

from builders import State, write_result
from reports import row

from robustcmp import Status, compare
from robustcmp.model.rows import change_text


def shown(report):
    root = ElementTree.fromstring(report._repr_html_())
    table = [[cell.text for cell in line] for line in root.iterfind(".//tbody/tr")]
    return table, [paragraph.text for paragraph in root.iter("p")]


def test_a_report_shows_its_answer_and_rows(examples):
    report = compare(examples / "ref", examples / "cmp")
    table, paragraphs = shown(report)
    assert paragraphs[0] == report.headline
    assert [line[-1].split()[1] for line in table] == [row.status for row in report.rows]
    assert table[0][:2] == ["copy", "Elements{io}=2^22"]


def test_names_stay_text_and_one_sided_states_are_told(tmp_path):
    name = "<script>$a$ & b</script>"
    ref = write_result(tmp_path / "ref.json", State(benchmark=name), State(benchmark="<gone>"))
    cmp = write_result(tmp_path / "cmp.json", State(benchmark=name))
    table, paragraphs = shown(compare(ref, cmp))
    assert table[0][0] == name
    assert paragraphs[-1].startswith("On one side only: <gone>")


def test_a_long_report_keeps_its_regressions(examples):
    report = compare(examples / "ref", examples / "cmp")
    same, slow = (replace(report.rows[0], status=status) for status in (Status.SAME, Status.SLOW))
    table, paragraphs = shown(replace(report, rows=(*[same] * 999, slow)))
    assert (len(table), table[0][-1]) == (60, "🔴 SLOW")
    assert "The 60 most urgent of 1,000 rows" in paragraphs[1]


def test_a_row_shows_itself_in_a_line():
    slow = row(Status.SLOW, "<b>", message="It is <slower>.", ref_time=1e-4, cmp_time=12e-5)
    line = f"<b> N=0: SLOW, {change_text(slow)}, 100.000 us → 120.000 us"
    assert repr(slow) == f"<Row: {line}>"
    assert list(ElementTree.fromstring(slow._repr_html_()).itertext()) == [line, slow.message]
