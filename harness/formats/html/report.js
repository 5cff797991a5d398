
const report = JSON.parse(document.getElementById('data').textContent);
report.rows.forEach((row, rank) => { row.rank = rank; });

const PAGE = 200;  // More rows at once would make typing in the filter slow.
const view = {key: 'rank', sign: 1, shown: PAGE, open: new Set()};
const hasOld = report.rows.some(row => row.old !== null);
const hasSeveral = key => report.rows.some(row => row[key] && row[key] !== report.rows[0][key]);
const places = ['executable', 'gpu'].filter(hasSeveral);
const percent = value => value === null ? '' : `${value > 0 ? '+' : ''}${value.toFixed(1)}%`;

// Each counter is a column. Its key keeps a user's name apart from the row's own properties.
const counterNames = new Set();
for (const row of report.rows) {
  for (const [name, value, text] of row.counters ?? []) {
    counterNames.add(name);
    row[`counter ${name}`] = value;
    row[`text ${name}`] = text;
  }
}

const columns = [
  {title: 'Verdict', key: 'rank', cell: row => html('span', {class: `status ${row.status}`}, row.status)},
  {title: 'Name', key: 'name', cell: row => [html('span', {class: 'name'}, row.name),
    html('span', {class: 'faint'}, places.map(key => ` ${row[key]}`))]},
  hasOld && {title: 'Metric', cell: row => row.headline?.metric ?? ''},
  hasOld && {title: 'Old', key: 'old', number: true, cell: row => row.headline?.old ?? time(row.old)},
  {title: hasOld ? 'New' : 'Time', key: 'time', number: true,
   cell: row => row.headline?.new ?? row.range ?? time(row.time)},
  hasOld && {title: 'Change', key: 'change', number: true, cell: row => percent(row.change)},
  hasOld && {title: 'Runs: \u25CB old, \u25CF new', cell: runsChart},
  {title: 'Where the time goes', cell: workChart},
  ...[...counterNames].sort().map(name =>
    ({title: name, key: `counter ${name}`, number: true, cell: row => row[`text ${name}`] ?? ''})),
].filter(Boolean);

const filter = html('input', {id: 'filter', type: 'search', placeholder: 'Filter by name', 'aria-label': 'Filter by name'});
const verdicts = html('select', {id: 'verdicts', 'aria-label': 'Verdict'}, html('option', {value: ''}, 'All verdicts'),
  [...new Set(report.rows.map(row => row.status))].map(name => html('option', {}, name)));
const count = html('span', {id: 'count', class: 'faint'});
const body = html('tbody');
const more = html('button', {id: 'more'}, 'Show more');

function sideBySideTable(row) {
  const cell = text => html('td', {class: 'number'}, text);
  const side = (calls, seconds) => [cell(calls ? `${calls} \u00D7` : ''), cell(seconds ? time(seconds) : '')];
  const move = (before, after) => before && after ? percent(100 * (after / before - 1)) : '';
  return figure('Breakdown, the largest change first', html('table', {},
    html('tr', {}, html('th', {colspan: 2, class: 'number'}, 'Old'), html('th', {colspan: 2, class: 'number'}, 'New'),
         html('th', {class: 'number'}, 'Change'), html('th')),
    row.side_by_side.map(([name, oldCalls, oldTime, newCalls, newTime]) => html('tr', {},
      side(oldCalls, oldTime), side(newCalls, newTime),
      cell(!oldCalls ? 'new' : !newCalls ? 'gone' : move(oldTime, newTime)), html('td', {}, name)))));
}

function breakdownTable(row) {
  if (row.side_by_side) return sideBySideTable(row);
  if (!row.breakdown) return null;
  return figure('Breakdown', html('table', {}, row.breakdown.slice(0, 20).map(([name, calls, seconds]) =>
    html('tr', {}, html('td', {class: 'number'}, seconds ? time(seconds) : ''),
         html('td', {class: 'number'}, `${calls} \u00D7`), html('td', {}, name)))));
}

function sourceTable([kernel, shareName, lines]) {
  return figure(`${kernel}: each line's share of its ${shareName}`, html('table', {class: 'source'},
    lines.map(([place, text, share, flaws]) => {
      const code = html('td', {class: 'code'}, text);
      code.style.backgroundSize = `${100 * share}% 100%`;
      return html('tr', {}, html('td', {class: 'faint'}, place),
        html('td', {class: 'number'}, share >= 0.005 ? `${(100 * share).toFixed(0)}%` : ''), code,
        html('td', {class: 'fail'}, flaws.join(', ')));
    })));
}

function linesOf(row) {
  const wide = (kind, ...content) =>
    html('tr', {class: kind}, html('td'), html('td', {colspan: columns.length - 1}, content.flat()));
  const isOpen = view.open.has(row);
  const main = html('tr', {class: 'row', tabindex: 0, 'aria-expanded': isOpen},
    columns.map(column => html('td', {class: column.number ? 'number' : ''}, column.cell(row))));
  main.onclick = () => {
    if (!view.open.delete(row)) view.open.add(row);
    const position = main.sectionRowIndex;
    render();
    body.rows[position].focus({preventScroll: true});
  };
  main.onkeydown = event => { if (event.key === 'Enter') main.onclick(); };
  const lines = [main];
  if (row.messages.length > 0) {
    lines.push(wide('why', row.messages.map(text => html('p', {}, text)),
                    row.details.map(text => html('p', {class: 'faint'}, text))));
  }
  if (isOpen) {
    lines.push(wide('charts', (row.explanation ?? []).map(text => html('p', {class: 'explanation'}, text)),
      (row.sources ?? []).map(sourceTable),
      (row.notes ?? []).map(text => html('p', {class: 'faint'}, text)),
      html('div', {class: 'figures'}, breakdownTable(row), samplesChart(row), timelineChart(row),
           familyCharts(row, report.rows), historyChart(row))));
  }
  return lines;
}

const collator = new Intl.Collator('en', {numeric: true});
function compare(a, b) {
  const [x, y] = [a[view.key] ?? null, b[view.key] ?? null];
  if (x === null || y === null) return (x === null) - (y === null);
  return view.sign * (typeof x === 'string' ? collator.compare(x, y) : x - y);
}

const headers = columns.map(column => {
  if (!column.key) return html('th', {}, column.title);
  const button = html('button', {'data-key': column.key}, column.title);
  button.onclick = () => {
    view.sign = view.key === column.key ? -view.sign : 1;
    view.key = column.key;
    render();
  };
  return html('th', {class: column.number ? 'number' : ''}, button);
});

function render() {
  const text = filter.value.toLowerCase();
  const rows = report.rows.filter(row => row.name.toLowerCase().includes(text) &&
                                  (!verdicts.value || row.status === verdicts.value)).sort(compare);
  body.replaceChildren(...rows.slice(0, view.shown).flatMap(linesOf));
  count.textContent = `${Math.min(view.shown, rows.length)} of ${report.rows.length} shown. Click one for its charts.`;
  more.hidden = rows.length <= view.shown;
  columns.forEach((column, i) => headers[i].setAttribute('aria-sort',
    column.key !== view.key ? 'none' : view.sign > 0 ? 'ascending' : 'descending'));
}

filter.oninput = verdicts.onchange = () => {
  view.shown = PAGE;
  render();
};
more.onclick = () => {
  view.shown += 5 * PAGE;
  render();
};
if (report.rows[0]?.status === 'fail') view.open.add(report.rows[0]);

const rankings = report.rankings.map(rankingSection);
document.body.append(
  html('h1', {}, 'kernelgate: ', html('span', {class: report.verdict}, report.verdict)),
  html('p', {class: 'faint'}, report.tally),
  ...report.notices.map(text => html('p', {class: 'unsure'}, text)),
  ...report.causes.map(({verdict, title, details}) => html('div', {class: 'cause'},
    html('span', {class: `status ${verdict}`}, verdict),
    html('div', {}, html('p', {class: 'name'}, title), details.map(text => html('p', {}, text))))),
  ...(report.leads_with_rankings ? rankings.splice(0) : []),
  html('div', {class: 'controls'}, filter, verdicts, count, html('span', {class: 'legend faint'},
    ['kernel', 'copy', 'memset', 'idle'].flatMap(kind => [html('i', {class: kind}), kind]))),
  html('table', {}, html('thead', {}, html('tr', {}, headers)), body), more,
  ...rankings, rooflines(report.rows));
render();
