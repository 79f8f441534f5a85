/** The answer to "why?". This value is the command's JSON, and its text is made from it. */

import { groupBy } from '../../core/base/collections.ts';
import { formatRate } from '../../core/base/money.ts';
import type { Cause } from '../../core/model/claim.ts';
import type { Purchase } from '../../core/model/price.ts';
import type { AuditRecord } from '../../events/audit.ts';
import { decisionOf } from '../audit/story.ts';
import { toSeconds } from '../deployment/times.ts';
import { alignColumns, indented } from '../terminal.ts';

const TITLES = {
  pending: 'Why it is pending',
  eviction: 'Whether it can be evicted',
  launch: 'Why the node was launched',
  type: 'Why this type',
  start: 'Why the node is not ready yet',
  stay: 'Why the node is still here',
  removal: 'Why the node is going',
  gone: 'Why the node went',
  trouble: 'What is wrong in the cluster now',
} as const;

export interface Finding extends Cause {
  readonly topic: keyof typeof TITLES;
  /** When it ends by itself, if that is known. */
  readonly until?: string;
}

export interface Choice extends Purchase {
  readonly price?: number;
  readonly launched?: boolean;
}

export interface Explanation {
  readonly kind: 'Pod' | 'Node' | 'NodeClaim';
  readonly name: string;
  readonly summary: string;
  readonly findings: readonly Finding[];
  /** The planner's first few, best first. */
  readonly choices?: readonly Choice[];
  readonly history?: readonly AuditRecord[];
  /** When the snapshot was last known to match the cluster. A change made a moment ago may not be in it. */
  readonly asOf?: string;
}

export function explanationText(explanation: Explanation): string[] {
  const { kind, name, summary, findings, choices = [], history = [], asOf } = explanation;
  const sections = [...groupBy(findings, ({ topic }) => topic)].flatMap(([topic, own]) => [
    '',
    TITLES[topic],
    ...indented(own.map(findingLine)),
    ...(topic === 'type' ? indented(indented(choiceLines(choices))) : []),
  ]);
  const events = alignColumns(history.map(({ at, event, message }) => [toSeconds(at), event, message]));
  const replays = [...new Set(history.flatMap((record) => decisionOf(record) ?? []))];
  return [
    `${kind} ${name}: ${summary}`,
    ...sections,
    ...(events.length > 0 ? ['', 'History', ...indented(events)] : []),
    ...(replays.length > 0 ? ['', 'To run its decisions again', ...replays.map((id) => `  tenon replay ${id}`)] : []),
    ...(asOf ? ['', `Pods and nodes are as the relay saw them at ${asOf}.`] : []),
  ];
}

function findingLine({ message, until }: Finding): string {
  return until && !message.includes(until) ? `${message} That ends at ${until}.` : message;
}

/** Without zones, as a choice may launch in any of several. */
function choiceLines(choices: readonly Choice[]): string[] {
  const rows = choices.map(({ instanceType = '', capacityType = '', price, launched }, index) => [
    `${index + 1}.`,
    instanceType,
    capacityType,
    formatRate(price),
    launched ? '<- launched' : '',
  ]);
  return alignColumns(rows, [3]);
}
