/** Finds what the arguments of `tenon explain` mean, and explains it. */

import { closestWord } from '../../core/base/spelling.ts';
import { formatTime } from '../../core/base/time.ts';
import type { DisruptionView } from '../../core/decide/disruption/disruption-view.ts';
import { podId } from '../../core/model/cluster/pods.ts';
import { describeTrouble } from '../../core/model/trouble.ts';
import type { Context } from '../../core/ports/context.ts';
import { MACHINE_KIND } from '../deployment/names.ts';
import { readState, type State } from '../deployment/state.ts';
import { RefusedInput } from '../errors.ts';
import type { Explanation } from './explanation.ts';
import { explainMachine } from './machine.ts';
import { findingOf } from './machine-state.ts';
import { explainPod, GONE_POD_DAYS } from './pod.ts';

interface Subject {
  /** Undefined if the name may be of either kind. */
  readonly kind?: 'pod' | 'machine';
  readonly namespace?: string;
  readonly name: string;
}

const POD_KIND = /^(po|pods?)$/i;
const KIND_NAMES = { pod: 'pod', machine: 'node, claim or instance', any: 'pod, node, claim or instance' };
const NAMESAKES_SHOWN = 5;
const FORMS = 'write `pod NAMESPACE/NAME`, `node NAME` or `claim NAME`.';

/** Takes kubectl's forms: `pod web`, `pod/web`, and what `-o name` prints. The kind may be left out. */
export function subjectOf(words: readonly string[], namespace?: string): Subject {
  const parts = words.flatMap((word) => word.trim().split('/'));
  const [first = ''] = parts;
  const kind = kindOf(first);
  if (!kind && words.length > 1) throw new RefusedInput(`tenon cannot explain a "${first}"`, FORMS);
  const path = kind ? parts.slice(1) : parts;
  const name = path.at(-1);
  if (!name || path.includes('') || path.length > (kind === 'machine' ? 1 : 2)) {
    throw new RefusedInput(`"${words.join(' ')}" names no pod, node or claim`, FORMS);
  }
  return path.length === 2 ? { kind: 'pod', namespace: path[0], name } : { kind, namespace, name };
}

function kindOf(word: string): Subject['kind'] {
  if (POD_KIND.test(word)) return 'pod';
  return MACHINE_KIND.test(word) ? 'machine' : undefined;
}

export async function explain(context: Context, subject: Subject): Promise<Explanation & Pick<State, 'warnings'>> {
  const { kind, name } = subject;
  const state = await readState(context);
  const machine = kind === 'pod' ? undefined : await explainMachine(context, state, name);
  const found = machine ?? (kind === 'machine' ? undefined : await explainPod(context, state, idOf(subject, state)));
  if (!found) throw notFound(subject, state);
  const { currentAt } = state.disruptionView.facts.snapshot;
  const troubles = state.troubles.map((trouble) =>
    findingOf('trouble', { reason: trouble.reason, message: describeTrouble(trouble) }),
  );
  return {
    ...found,
    findings: [...found.findings, ...troubles],
    asOf: currentAt > 0 ? formatTime(currentAt) : undefined,
    warnings: state.warnings,
  };
}

function idOf({ namespace, name }: Subject, { disruptionView }: State): string {
  if (namespace !== undefined) return `${namespace}/${name}`;
  const namesakes = disruptionView.cluster.pods.filter((pod) => pod.name === name).map(podId);
  if (namesakes.length <= 1) return namesakes[0] ?? `default/${name}`;
  const fix = `give its namespace, as in ${namesakes.slice(0, NAMESAKES_SHOWN).join(' or ')}.`;
  throw new RefusedInput(`${namesakes.length} pods are named "${name}"`, fix);
}

function notFound(subject: Subject, { disruptionView, warnings }: State): RefusedInput {
  const { kind, namespace, name } = subject;
  const unreadable = disruptionView.cluster.unreadable.find((object) => object.name === name);
  const looked = kind === 'pod' ? `the plans of the last ${GONE_POD_DAYS} days` : 'the audit trail';
  const cause = unreadable
    ? `${unreadable.kind} ${name} cannot be read: ${unreadable.cause}`
    : [`it is in neither the latest snapshot nor ${looked}.`, ...warnings].join(' ');
  const summary = `tenon knows no ${KIND_NAMES[kind ?? 'any']} "${namespace ? `${namespace}/` : ''}${name}"`;
  const meant = likelyName(subject, disruptionView);
  const fix = meant ? `did you mean "${meant}"?` : 'check the name and the cluster. If it is new, try again shortly.';
  return new RefusedInput([{ severity: 'error', summary, cause, fix }]);
}

/** People give the wrong namespace, a workload's name for its pod's, or a node's without its domain. */
function likelyName({ kind, name }: Subject, { cluster, facts }: DisruptionView): string | undefined {
  const pods = kind === 'machine' ? [] : cluster.pods;
  const machines = kind === 'pod' ? [] : [...cluster.nodes, ...facts.claims].map((known) => known.name);
  const ofWorkload = pods.filter((pod) => pod.name.startsWith(`${name}-`));
  const pod = pods.find((pod) => pod.name === name) ?? ofWorkload.find(({ nodeName }) => !nodeName) ?? ofWorkload[0];
  if (pod) return podId(pod);
  const withDomain = machines.find((known) => known.startsWith(`${name}.`));
  return withDomain ?? closestWord(name, [...machines, ...pods.map((known) => known.name)]);
}
