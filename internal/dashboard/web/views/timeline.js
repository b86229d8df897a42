import { h } from '../dom.js';
import { capital, count, dotted, duration, percent } from '../format.js';
import { empty, matcher, noMatch, search } from '../parts.js';
import { mark } from '../states.js';
import { clock, link, render, secondsOf, store, update } from '../store.js';
import { virtual } from '../virtual.js';

const legend = { working: 'Generating or running', checking: 'Checking', judging: 'Judging', other: 'Other' };
const kindOf = phase => ({ generating: 'working', running: 'working', checking: 'checking', judging: 'judging' })[phase] ?? 'other';
let onlyCritical = false;

export function timeline(all, open) {
  const timed = all.filter(step => step.spans).sort((a, b) => a.spans[0].from - b.spans[0].from);
  if (!timed.length) return h('.view', empty('timeline', 'No step has started', 'Each step that runs gets a bar here.'));
  const critical = timed.filter(step => store.critical.has(step.name)), end = Math.max(clock(), 0.1), tick = tickOf(end, open || innerWidth < 900 ? 3 : 8);
  const rows = (onlyCritical ? critical : timed).filter(matcher([]));
  const toggle = () => {
    onlyCritical = !onlyCritical;
    render();
  };
  return h('.view.timeline', { style: { '--tick': percent(tick, end) } },
    h('.toolbar', search('Find a step', store.filter, filter => update({ filter })),
      h('button.chip', { 'aria-pressed': onlyCritical, onclick: toggle, title: 'The chain of needs that took longest' }, h('i.diamond'), 'Critical path',
        h('b', dotted(count(critical.length, 'step'), duration(critical.reduce((sum, step) => sum + secondsOf(step), 0))))),
      h('.legend', Object.entries(legend).map(([kind, word]) => h('span', h('i', { class: kind }), word)))),
    h('.row.head', h('span', 'Step'),
      h('.axis', Array.from({ length: Math.floor(0.95 * end / tick) + 1 }, (_, i) => h('span', { style: { left: percent(i * tick, end) } }, i ? duration(i * tick).replace(/\.0s/, 's').replace(/ 00.$/, '') : '0'))),
      h('span.number', 'Time')),
    rows.length ? virtual('timeline', 'Timeline', rows, 34, step => row(step, end, step === open)) : noMatch());
}

function tickOf(seconds, most) {
  return [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800].find(t => seconds / t <= most) ?? 3600 * Math.ceil(seconds / most / 3600);
}

function row(step, end, current) {
  const critical = store.critical.has(step.name);
  const bar = ({ phase, attempt, from, to, open }) => {
    const seconds = (open ? clock() : to) - from;
    return h('i', { class: kindOf(phase), title: dotted(capital(phase), attempt && `attempt ${attempt}`, duration(seconds)), style: { left: percent(from, end), width: percent(seconds, end) } });
  };
  return h('a.row', { key: step.name, class: critical && 'critical', href: link({ step: step.name }), 'aria-current': current },
    h('span.name', mark(step.state), h('b', step.name), critical && h('i.diamond', { role: 'img', 'aria-label': 'on the critical path' })),
    h('.track', step.spans.map(bar)), h('span.number', duration(secondsOf(step))));
}
