import { TAG } from '../../core/apis/kubernetes/names.ts';
import { formatDuration, MINUTE_MS } from '../../core/base/time.ts';
import type { VirtualClock } from '../clock.ts';
import { isAlive, type Machine, type Machines } from '../cloud/machines.ts';
import type { FakeQueues } from '../cloud/queues.ts';
import type { ApiServer } from '../cluster/api-server.ts';
import { instanceIdOf, type Kubelets } from '../cluster/kubelets.ts';
import type { LogLine } from '../lambda/environment.ts';
import type { Gate } from '../lambda/gate.ts';
import type { Lambda } from '../lambda/lambda.ts';

/** Twice the time that a node is given to register. */
const LEAKED_AFTER_MS = 30 * MINUTE_MS;

export interface Violation {
  readonly at: number;
  readonly rule: string;
  readonly message: string;
}

interface Watched {
  readonly clock: VirtualClock;
  readonly api: ApiServer;
  readonly machines: Machines;
  readonly kubelets: Kubelets;
  readonly queues: FakeQueues;
  readonly gate: Gate;
  readonly lambda: Lambda;
  readonly logs: readonly LogLine[];
  readonly deploymentId: string;
}

/** Judges tenon by what happens in the world, never by its own records. */
export class Referee {
  /** Without the handlers' own failures. */
  readonly found: Violation[] = [];
  /** Faults can keep tenon from its work, so under them leaks are judged once they have stopped. */
  expectsPromptness = true;
  readonly #watched: Watched;
  readonly #instanceOfClaim = new Map<string, string>();

  constructor(watched: Watched) {
    this.#watched = watched;
    watched.machines.onChange((machine, before) => {
      if (before || machine.tags[TAG.deployment] !== watched.deploymentId) return;
      this.#checkLaunch(machine);
      this.#checkForLeakLater(machine.id);
    });
    watched.api.onChange('Node', ({ after, object }) => {
      if (!after) this.#checkForLeakLater(instanceIdOf(object) ?? '');
    });
  }

  report(rule: string, message: string): void {
    this.found.push({ at: this.#watched.clock.now(), rule, message });
  }

  /** Handlers may fail once any service has failed them, and not otherwise. */
  violations(): Violation[] {
    const { gate, lambda, queues, logs } = this.#watched;
    if (gate.faultCount > 0) return [...this.found];
    const caught = logs
      .filter(({ level, message }) => level === 'error' && /\bfailed\b/.test(message))
      .map((line) => ({ ...line, message: `logged "${line.message}": ${line.fields.error}` }));
    return [
      ...this.found,
      ...[...lambda.failures, ...caught].map(({ at, functionName, message }) => ({
        at,
        rule: 'handler-error',
        message: `${functionName} ${message}`,
      })),
      ...queues.deadLetters.map(({ sentAt, queue, body }) => ({
        at: sentAt,
        rule: 'dead-letter',
        message: `${queue} gave up on ${body}`,
      })),
    ].sort((a, b) => a.at - b.at);
  }

  #checkLaunch({ id, tags: { [TAG.nodeClaim]: claimName } }: Machine): void {
    if (claimName === undefined) return;
    const earlier = this.#instanceOfClaim.get(claimName);
    if (earlier) this.report('two-instances', `NodeClaim ${claimName} launched ${id} as well as ${earlier}`);
    this.#instanceOfClaim.set(claimName, id);
  }

  #checkForLeakLater(id: string): void {
    const { clock, machines, kubelets, deploymentId } = this.#watched;
    clock.after(LEAKED_AFTER_MS, () => {
      if (!this.expectsPromptness) return;
      const machine = machines.get(id);
      if (machine?.tags[TAG.deployment] !== deploymentId || !isAlive(machine) || kubelets.nodeOf(id)) return;
      this.report('leaked-instance', `${id} has run for ${formatDuration(LEAKED_AFTER_MS)} without a Node`);
    });
  }
}
