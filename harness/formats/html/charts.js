'use strict';

// Children that are strings become text, never markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(child => child !== null));
  return node;
}
const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

function withUnit(value, units, digits = 3) {
  if (value === null || value === undefined) return '';
  const [scale, unit] = units.findLast(([size]) => Math.abs(value) >= size) ?? units[0];
  return `${Number((value / scale).toPrecision(digits))} ${unit}`;
}
const TIME_UNITS = [[1e-9, 'ns'], [1e-6, 'us'], [1e-3, 'ms'], [1, 's']];
const time = seconds => withUnit(seconds, TIME_UNITS);
const fineTime = seconds => withUnit(seconds, TIME_UNITS, 4);
const rate = bytes => withUnit(bytes, [[1, 'B/s'], [1e6, 'MB/s'], [1e9, 'GB/s'], [1e12, 'TB/s']]);

const extent = values => [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
const scale = ([low, high], from, to) => value =>
  high > low ? from + (value - low) / (high - low) * (to - from) : (from + to) / 2;
const tip = text => svg('title', {}, text);
const label = (x, y, anchor, text) => svg('text', {x, y, 'text-anchor': anchor}, text);
const figure = (caption, content) => html('figure', {}, html('figcaption', {}, caption), content);

const WIDTH = 340;
const HEIGHT = 96;

function axis(left, width, y, lowText, highText) {
  return [svg('line', {class: 'axis', x1: left, x2: width, y1: y, y2: y}),
          label(left, y + 13, 'start', lowText), label(width, y + 13, 'end', highText)];
}

// Old runs as rings above, new runs as dots below. The axis is at least 10% wide, so that noise
// does not look like a change.
function runsChart(row) {
  const all = [...row.old_runs, ...row.runs];
  if (row.old_runs.length === 0 || row.headline?.is_time_column === false) return null;
  const [low, high] = extent(all);
  const margin = Math.max(0, 0.1 * low - (high - low)) / 2;
  const x = scale([low - margin, high + margin], 4, 136);
  const dots = (runs, kind, cy, side) => runs.map(run =>
    svg('circle', {class: kind, cx: x(run), cy, r: 3}, tip(`${side} run: ${fineTime(run)}`)));
  return svg('svg', {width: 140, height: 20},
             svg('line', {class: 'axis', x1: 0, x2: 140, y1: 10, y2: 10}),
             dots(row.old_runs, 'old', 5, 'old'), dots(row.runs, 'kernel', 15, 'new'));
}

// Overlapping work is shrunk to the busy time, so that the parts add up to the span.
function workChart(row) {
  const parts = [['kernel', row.kernel_time], ['copy', row.memcpy_time], ['memset', row.memset_time]];
  const sum = parts.reduce((total, [, part]) => total + part, 0);
  if (!sum || !row.span_time) return null;
  const idle = Math.max(0, row.span_time - row.gpu_time);
  let x = 0;
  return svg('svg', {width: 140, height: 20}, [...parts, ['idle', idle]].map(([kind, part]) => {
    const width = 140 * part * (kind === 'idle' ? 1 : row.gpu_time / sum) / (row.gpu_time + idle);
    x += width;
    return svg('rect', {class: kind, x: x - width, y: 4, width, height: 12}, tip(`${kind}: ${time(part)}`));
  }));
}

function samplesChart(row) {
  if ((row.samples_ns ?? []).length < 2) return null;
  const BINS = 34;
  const range = extent(row.samples_ns);
  const counts = new Array(BINS).fill(0);
  for (const sample of row.samples_ns) ++counts[Math.round(scale(range, 0, BINS - 1)(sample))];
  const height = scale([0, extent(counts)[1]], 0, HEIGHT - 20);
  return figure(`${row.samples_ns.length} samples of gpu_time`, svg('svg', {width: WIDTH, height: HEIGHT},
    counts.map((count, bin) => svg('rect', {
      class: 'kernel', x: bin * WIDTH / BINS, y: HEIGHT - 16 - height(count),
      width: WIDTH / BINS - 1, height: height(count)}, tip(`${count} samples`))),
    axis(0, WIDTH, HEIGHT - 16, fineTime(range[0] / 1e9), fineTime(range[1] / 1e9))));
}

function timelineChart(row) {
  if (!row.timeline) return null;
  const LEFT = 62;
  const streams = [...new Set(row.timeline.map(span => span[2]))];
  const end = extent(row.timeline.map(([, , , start, length]) => start + length))[1];
  const x = scale([0, end], LEFT, WIDTH);
  const bottom = 18 * streams.length + 4;
  const calls = row.breakdown.reduce((total, line) => total + line[1], 0);
  const part = row.timeline.length < calls ? `, the first ${row.timeline.length} of ${calls}` : '';
  return figure(`One call, as traced${part}`, svg('svg', {width: WIDTH, height: bottom + 16},
    streams.map((stream, lane) => label(0, 18 * lane + 15, 'start', `stream ${stream}`)),
    row.timeline.map(([name, kind, stream, start, length]) => svg('rect', {
      class: ['kernel', 'copy', 'memset'][kind], x: x(start), y: 18 * streams.indexOf(stream) + 4,
      width: Math.max(1, x(length) - LEFT - 0.5), height: 14}, tip(`${name}: ${time(length / 1e9)}`))),
    axis(LEFT, WIDTH, bottom, '0', time(end / 1e9))));
}

// Each point is {x, y, name, label, here}. `place` turns a value into its place on the y axis.
function lineChart(caption, points, format, place = value => value) {
  if (points.length < 2) return null;
  const LEFT = 68;
  const range = extent(points.map(point => point.y));
  const x = scale(extent(points.map(point => point.x)), LEFT + 4, WIDTH - 4);
  const y = value => scale(range.map(place), HEIGHT - 22, 6)(place(value));
  return figure(caption, svg('svg', {width: WIDTH, height: HEIGHT},
    range.map(value => label(LEFT - 4, y(value) + 4, 'end', format(value))),
    svg('polyline', {class: 'trend', points: points.map(p => `${x(p.x)},${y(p.y)}`).join(' ')}),
    points.map(p => svg('circle', {class: 'kernel', cx: x(p.x), cy: y(p.y), r: 3}, tip(`${p.name}: ${format(p.y)}`))),
    points.filter(p => p.here).map(p => svg('circle', {class: 'here', cx: x(p.x), cy: y(p.y), r: 6})),
    axis(LEFT, WIDTH, HEIGHT - 16, points[0].label, points.at(-1).label)));
}

// A family is the rows whose names differ only in their last number.
function familyCharts(row, rows) {
  const split = other => other.name.match(/^(.*[/:=])(\d+)(\D*)$/);
  const own = split(row);
  if (!own) return [];
  const members = rows.flatMap(other => {
    const parts = split(other);
    const isKin = parts && parts[1] === own[1] && parts[3] === own[3] && other.time &&
        other.gpu === row.gpu && other.executable === row.executable;
    return isKin ? [{other, size: Number(parts[2])}] : [];
  }).sort((a, b) => a.size - b.size);
  const points = key => members.filter(({other}) => other[key]).map(({other, size}) =>
    ({x: Math.log(size || 0.5), y: other[key], name: other.name, label: `${size}`, here: other === row}));
  return [lineChart(`Time of ${own[1]}*${own[3]} by size, log-log`, points('time'), time, Math.log),
          lineChart('Bandwidth by size', points('bandwidth'), rate)];
}

function historyChart(row) {
  return lineChart('History', row.history.map(([date, file, y, commit], x) =>
    ({x, y, name: `${file}, ${date}`, label: commit || date.slice(0, 10) || file})), fineTime);
}
