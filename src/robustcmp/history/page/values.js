// The points, and every series' values and levels at them. NaN stands where a point has none.

const points = records(data.points);

// The inverse of `packed_values` in values.py, as a function from a series to its numbers.
async function unpackedValues(text) {
  const bytes = new Uint8Array(await inflated(text).arrayBuffer());
  const plane = bytes.length / 3;
  return (series) => {
    const bits = Uint32Array.from(points, (_, point) => {
      const place = series.urgency * points.length + point;
      return (bytes[place] << 24) | (bytes[plane + place] << 16) | (bytes[2 * plane + place] << 8);
    });
    return new Float32Array(bits.buffer);
  };
}

const [valuesOf, levelsOf] = await Promise.all([data.values, data.levels].map(unpackedValues));

// The indices of the points that the charts show.
function shownPoints() {
  const span = Number.parseInt(chosen("last"));
  return points.map((_, index) => index).slice(span > 0 ? -span : 0);
}

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

// How a series' numbers are written. An axis counts in multiples of `size`.
function unitOf(series, largest) {
  if (!series.isMemory) return { size: 1, format: timeLabel };
  const power = clamp(Math.floor(Math.log2(largest) / 10), 0, BYTE_UNITS.length - 1);
  const format = (amount, digits = 6) => `${+amount.toPrecision(digits)} ${BYTE_UNITS[power]}`;
  return { size: 1024 ** power, format };
}
