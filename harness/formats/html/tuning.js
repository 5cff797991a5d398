
// The charts that hold rows against each other.

const PLOT = {width: 480, height: 240, left: 76, bottom: 222};
const MOST_CURVES = 14;
const flopRate = flops => withUnit(flops, [[1, 'FLOP/s'], [1e6, 'MFLOP/s'], [1e9, 'GFLOP/s'], [1e12, 'TFLOP/s']]);
const logScale = (range, from, to) => value => scale(range.map(Math.log), from, to)(Math.log(value));
const curveStyle = place => `curve c${place % 7}${place >= 7 ? ' dashed' : ''}`;

// Sizes stand on a log axis where each is one number, and otherwise in their order.
function curvesChart({sizes, variants}) {
  const shown = variants.slice(0, MOST_CURVES);
  const times = shown.flatMap(({cells}) => cells.map(cell => cell.time)).filter(Boolean);
  if (sizes.length < 2 || times.length === 0) return null;
  const numbers = sizes.map(size => Number(size.replace(/^[^/]*:/, '')));
  const isLog = numbers.every(number => number > 0);
  const places = isLog ? numbers.map(Math.log) : sizes.map((_, i) => i);
  const order = sizes.map((_, i) => i).sort((a, b) => places[a] - places[b]);
  const x = i => scale(extent(places), PLOT.left + 4, PLOT.width - 4)(places[i]);
  const y = logScale(extent(times), PLOT.bottom - 6, 6);
  return figure(isLog ? 'Time by size, log-log' : 'Time by case, on a log scale', svg('svg', {width: PLOT.width, height: PLOT.height},
    extent(times).map(value => label(PLOT.left - 4, y(value) + 4, 'end', time(value))),
    axis(PLOT.left, PLOT.width, PLOT.bottom, sizes[order[0]], sizes[order.at(-1)]),
    shown.map(({name, cells}, place) => {
      const timed = order.filter(i => cells[i].time);
      return svg('g', {class: curveStyle(place)},
        svg('polyline', {points: timed.map(i => `${x(i)},${y(cells[i].time)}`).join(' ')}, tip(name)),
        timed.map(i => svg('circle', {cx: x(i), cy: y(cells[i].time), r: 3},
                           tip(`${name} at ${sizes[i]}: ${time(cells[i].time)}`))));
    })));
}

function rankingSection(ranking) {
  const chart = curvesChart(ranking);
  const key = place => chart && place < MOST_CURVES ?
    svg('svg', {width: 24, height: 20}, svg('g', {class: curveStyle(place)}, svg('polyline', {points: '0,10 24,10'}))) : null;
  const table = html('table', {},
    html('tr', {}, html('th'), html('th', {}, 'Variant'), ranking.sizes.map(size => html('th', {}, size || 'Time'))),
    ranking.variants.map(({name, cells}, place) => html('tr', {}, html('td', {}, key(place)), html('td', {}, name),
      cells.map(cell => html('td', {class: cell.leads ? 'leads' : ''}, cell.text)))));
  return html('div', {class: 'figures ranking'}, figure(ranking.title, table), chart);
}

// The slope is the most that DRAM can feed, and the flat part the most that fp32 can do.
function rooflineChart(gpu, rows) {
  const {peak_flops: top, peak_bytes: bandwidth} = rows[0].roofline;
  const ridge = top / bandwidth;
  const [least, most] = extent([ridge, ...rows.map(row => row.roofline.intensity)]);
  const across = [least / 2, most * 2];
  const up = extent([top, across[0] * bandwidth, ...rows.map(row => row.roofline.flops)]);
  const x = logScale(across, PLOT.left, PLOT.width);
  const y = logScale(up, PLOT.bottom - 6, 18);
  const perByte = value => `${Number(value.toPrecision(2))} FLOP/B`;
  return figure(`Roofline of ${gpu}, log-log`, svg('svg', {width: PLOT.width, height: PLOT.height},
    up.map(value => label(PLOT.left - 4, y(value) + 4, 'end', flopRate(value))),
    axis(PLOT.left, PLOT.width, PLOT.bottom, ...across.map(perByte)),
    svg('polyline', {class: 'roof', points:
      `${x(across[0])},${y(across[0] * bandwidth)} ${x(ridge)},${y(top)} ${x(across[1])},${y(top)}`}),
    label(PLOT.width, y(top) - 5, 'end', `DRAM ${rate(bandwidth)}, fp32 ${flopRate(top)}`),
    rows.map(({name, roofline}) => svg('circle', {class: 'kernel', cx: x(roofline.intensity), cy: y(roofline.flops), r: 4},
      tip(`${name}: ${flopRate(roofline.flops)} at ${perByte(roofline.intensity)}`)))));
}

function rooflines(rows) {
  const placed = rows.filter(row => row.roofline);
  return html('div', {class: 'figures'}, [...new Set(placed.map(row => row.gpu))].map(gpu =>
    rooflineChart(gpu, placed.filter(row => row.gpu === gpu))));
}
