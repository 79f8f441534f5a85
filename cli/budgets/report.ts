import { DISRUPTION_REASONS } from '../../core/apis/manifests/disruption.ts';
import { countOf } from '../../core/base/count.ts';
import { formatTime } from '../../core/base/time.ts';
import { alignColumns } from '../terminal.ts';
import { clockIn } from './calendar.ts';
import { MAX_CHANGES, type Period } from './week.ts';

export interface PoolWeek {
  readonly name: string;
  readonly nodes: number;
  readonly nodesAssumed: boolean;
  readonly timeZone: string;
  /** False if the periods end before the week does. */
  readonly complete: boolean;
  readonly periods: readonly Period[];
}

export function weeksJson(weeks: readonly PoolWeek[]): object {
  const periodJson = ({ from, to, caps }: Period) => ({
    from: formatTime(from),
    to: formatTime(to),
    allowed: Object.fromEntries(DISRUPTION_REASONS.map((reason, index) => [reason, caps[index]])),
  });
  return { pools: weeks.map((week) => ({ ...week, periods: week.periods.map(periodJson) })) };
}

export function weeksText(weeks: readonly PoolWeek[]): string[] {
  if (weeks.length === 0) return ['No NodePool was found.'];
  const hasOff = weeks.some(({ periods }) => periods[0]?.caps.includes('off'));
  return [
    ...weeks.flatMap(weekText),
    'Each figure is the most nodes at once. Nodes that are not Ready, or already being removed, count against it.',
    ...(hasOff ? ['"off": the pool\'s consolidation settings rule that reason out.'] : []),
    'Budgets do not hold back interruptions, repair or forced expiry.',
  ];
}

function weekText({ name, nodes, nodesAssumed, timeZone, complete, periods }: PoolWeek): string[] {
  const clock = clockIn(timeZone);
  const rows = periods.map(({ from, to, caps }) => [clock(from).text, clock(to).text, ...caps.map(String)]);
  return [
    `NodePool ${name}: ${countOf(nodes, 'node')}${nodesAssumed ? ' (assumed; set --nodes)' : ''}, times in ${timeZone}`,
    '',
    ...alignColumns([['From', 'Until', ...DISRUPTION_REASONS], ...rows], [2, 3, 4]).map((line) => `  ${line}`),
    ...(complete ? [] : [`  The rest of the week is left out, after ${countOf(MAX_CHANGES, 'window change')}.`]),
    '',
  ];
}
