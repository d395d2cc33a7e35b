// All events on one axis: a bar up for the series that rose, and a bar down for those that fell.

const SNAP_DISTANCE = 8; // A pointer this near to a bar is on it.

// These are the findings of one point or stretch, and not the open ones.
const events = data.findings.filter(({ numbers }) => numbers);

const covers = (finding, index) =>
  finding.isDrift ? finding.from < index && index <= finding.to : finding.point === index;

// A step comes before a drift that passes through its point.
const findingsAt = (index) =>
  events.filter((finding) => covers(finding, index)).sort((a, b) => a.isDrift - b.isDrift);

function overviewMarks(shown, { x, slot }, { top, base, width }) {
  const findings = events.filter(({ to }) => to >= shown[0]);
  const most = findings.reduce((most, { up, down }) => Math.max(most, up, down), 1);
  const middle = (top + base) / 2;
  const length = (count) => 3 + (middle - top - 3) * Math.sqrt(count / most);
  const half = clamp(0.6 * slot, LEAST_MARK_WIDTH, 18) / 2;
  const ends = ({ isDrift, from, to, point }) =>
    isDrift ? [x(from), x(to)] : [x(point) - half, x(point) + half];
  const bars = findings.map((finding) => {
    const { up, down, isDrift, tone } = finding;
    const [left, right] = ends(finding);
    const kind = (own) => `bar ${tone === "SLOW" || tone === "FAST" ? own : tone}${isDrift ? " drift" : ""}`;
    return [
      up && box(kind("SLOW"), left, middle - length(up), right - left, length(up)),
      down && box(kind("FAST"), left, middle, right - left, length(down)),
    ];
  });
  const sizes = findings
    .toSorted((a, b) => b.items.length - a.items.length)
    .map((finding) => {
      const [left, right] = ends(finding);
      return { text: grouped(finding.items.length), x: (left + right) / 2, kind: `size ${finding.tone}` };
    });
  return [
    line("grid", CHART_LEFT, middle, width, middle),
    label("▲ worse", CHART_LEFT - 6, middle - 8, "end"),
    label("▼ better", CHART_LEFT - 6, middle + 15, "end"),
    bars,
    spacedLabels(sizes, top - 5, width),
  ];
}

function nearestStep(index, { slot }) {
  const distance = ({ point }) => Math.abs(point - index);
  const near = events.filter((one) => !one.isDrift && distance(one) * slot <= SNAP_DISTANCE);
  return near.sort((a, b) => distance(a) - distance(b))[0]?.point ?? index;
}

function chooseFindingAt(index) {
  const [finding] = findingsAt(index);
  if (finding) choose({ finding: finding === chosenFinding() ? "" : finding.key, status: "", q: "" });
}

function overviewFigure() {
  const chart = pointChart({
    height: 104,
    description: "How many series changed at each point",
    notes: notesOn(),
    draw: overviewMarks,
    tell: (index) => findingsAt(index).map(({ summary }) => summary),
    pick: chooseFindingAt,
    snap: nearestStep,
  });
  const keys = backdropKeys(shownPoints(), notesOn());
  if (events.some(({ isDrift }) => isDrift)) keys.unshift(["AMBG", "drift", box("bar drift", 4, 0, 20, 10)]);
  return figure("Series that changed, by point", keys, chart);
}
