/**
 * Each worker's memory, and its CPU time with the SDK and gzip. One warm process for each function takes all of its
 * messages through churn, a drift and a storm. The simulated world stands still while a process computes, and the
 * process then takes no message until the world has caught up.
 */

import { createInterface } from 'node:readline';
import { SECOND_MS } from '../../../core/base/time.ts';
import { QUEUE_NAMES, type QueueName } from '../../../events/messages.ts';
import { WORKERS } from '../../../functions/wiring.ts';
import { LOCATION_VARIABLES } from '../../../infra/stack/names.ts';
import { eventOf } from '../../../sim/lambda/lambda.ts';
import { createWorld, type World } from '../../../sim/world.ts';
import { forkFunction } from '../support/function-process.ts';
import { startChurn } from './churn.ts';
import { awaitAdoption, largeCluster } from './cluster.ts';
import { editPoolLabel, interruptAThird, type Request } from './parts.ts';
import { serveStorage } from './storage-server.ts';

const POLL_MS = 250;

export interface WorkerUse {
  invocations: number;
  peakMb: number;
  cpuMs: number;
  mostCpuMs: number;
}

/** `minutes` is for each of the three events. */
export async function measureWorkers({ nodes, seed, minutes = 3 }: Request, script: string) {
  const world = await createWorld({ seed, objects: largeCluster({ nodes, seed }) });
  world.lambda.pause('disrupt');
  await awaitAdoption(world);
  for (const name of QUEUE_NAMES) world.lambda.pause(name);
  await world.runFor('30s');

  const storage = await serveStorage(world.tables, world.bucket);
  const violations: string[] = [];
  const workers = QUEUE_NAMES.map((name) => new Worker(name, world, script, storage.url, violations));
  try {
    await Promise.all(workers.map((worker) => worker.started));
    for (const [event, begin] of Object.entries({ churn: startChurn, drift: editPoolLabel, storm: interruptAThird })) {
      begin(world);
      for (const end = world.clock.now() + minutes * 60 * SECOND_MS; world.clock.now() < end; ) {
        await world.runFor(POLL_MS);
        for (const worker of workers) await worker.poll();
      }
      console.error(
        `peak MB after ${event}: ${workers.map(({ name, use }) => `${name} ${Math.round(use.peakMb)}`).join(', ')}`,
      );
    }
  } finally {
    for (const worker of workers) worker.stop();
    storage.close();
  }
  const figures = { launches: world.history.launches.length, evictions: world.history.evictions.length };
  return { workers: Object.fromEntries(workers.map(({ name, use }) => [name, use])), figures, violations };
}

class Worker {
  readonly name: QueueName;
  readonly use: WorkerUse = { invocations: 0, peakMb: 0, cpuMs: 0, mostCpuMs: 0 };
  readonly started: Promise<unknown>;
  readonly #world: World;
  readonly #process;
  #awaited;
  #sleeps = Promise.resolve();
  /** For each of the invocations that Lambda would run at once. */
  readonly #busyUntil: number[];

  constructor(name: QueueName, world: World, script: string, awsUrl: string, errors: string[]) {
    this.name = name;
    this.#world = world;
    this.#busyUntil = Array(WORKERS[name].maximumConcurrency).fill(0);
    const variables = {
      CLUSTER_NAME: world.settings.clusterName,
      DEPLOYMENT_ID: world.settings.deploymentId,
      [LOCATION_VARIABLES.stateTable]: 'state',
      [LOCATION_VARIABLES.auditTable]: 'audit',
    };
    const setting = { name, memoryMb: WORKERS[name].memoryMb, awsUrl, variables };
    this.#process = forkFunction(script, setting, { stdio: ['ignore', 'pipe', 'inherit', 'ipc'] });
    createInterface(this.#process.stdout).on('line', (line) => /"level":"error"/i.test(line) && errors.push(line));
    this.#process.on('message', (message) => (message.port ? this.#serve(message) : this.#awaited.resolve(message)));
    this.#process.on('exit', (code, signal) => this.#awaited.reject(new Error(`${name} ended with ${signal ?? code}`)));
    this.started = this.#nextReport();
  }

  /** Takes as many batches as Lambda would run at once, one after another. */
  async poll(): Promise<void> {
    const { queues, clock } = this.#world;
    for (const [slot, busyUntil] of this.#busyUntil.entries()) {
      if (busyUntil > clock.now() || queues.visible(this.name).length === 0) continue;
      const batch = queues.receive(this.name, WORKERS[this.name].batchSize);
      this.#process.send({ event: eventOf(batch), now: clock.now() });
      const { response, computedMs, cpuMs, peakMb } = await this.#nextReport();
      await this.#sleeps;
      this.#busyUntil[slot] = clock.now() + computedMs;
      const failed = new Set(response.batchItemFailures.map(({ itemIdentifier }) => itemIdentifier));
      for (const message of batch) if (!failed.has(message.id)) queues.delete(message);
      const { use } = this;
      Object.assign(use, {
        invocations: use.invocations + 1,
        peakMb,
        cpuMs: use.cpuMs + cpuMs,
        mostCpuMs: Math.max(use.mostCpuMs, cpuMs),
      });
    }
  }

  stop(): void {
    this.#process.kill();
  }

  #nextReport() {
    return new Promise((resolve, reject) => {
      this.#awaited = { resolve, reject };
    });
  }

  async #serve({ id, port, method, args }): Promise<void> {
    const world = this.#world;
    // JSON has made null of each argument that was left out.
    const given = args.map((arg) => arg ?? undefined);
    const work = port === 'clock' ? this.#sleepUntil(world.clock.now() + given[0]) : world[port][method](...given);
    const reply = await work.then(
      (value) => ({ value }),
      ({ code, message }) => ({ error: { code, message } }),
    );
    this.#process.send({ id, now: world.clock.now(), ...reply });
  }

  #sleepUntil(time: number): Promise<void> {
    const { clock } = this.#world;
    this.#sleeps = this.#sleeps.then(() => clock.runFor(Math.max(0, time - clock.now())));
    return this.#sleeps;
  }
}
