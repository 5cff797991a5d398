// Runs before the report's own script. It uses the page as a reader would, and leaves what it saw
// in the title.
const seen = {problems: []};
addEventListener('error', event => seen.problems.push(event.message));
addEventListener('securitypolicyviolation', event => seen.problems.push(event.blockedURI));
addEventListener('load', () => {
  const all = selector => [...document.querySelectorAll(selector)];
  const first = () => all('.row .name')[0].textContent;
  const type = text => {
    document.getElementById('filter').value = text;
    document.getElementById('filter').dispatchEvent(new Event('input'));
  };
  seen.shown = all('.row').length;
  seen.worst = first().slice(0, 3);
  all('[data-key=time]')[0].click();
  seen.fastest = first();
  all('[data-key=time]')[0].click();
  seen.slowest = first();
  document.getElementById('more').click();
  seen.more = all('.row').length;
  type('ADD/499');
  seen.filtered = all('.row').length;
  all('.row')[0].click();
  seen.figures = all('figcaption').map(caption => caption.textContent.split(' ')[0]);
  type('script');
  seen.markup = all('img, tbody script').length + all('.row').length;
  seen.requests = performance.getEntriesByType('resource').length;
  setTimeout(() => { document.title = JSON.stringify(seen); });
});
