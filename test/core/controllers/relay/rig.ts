/** Relays on the simulator's cluster, tables and clock. */

import { runRelay } from '../../../../core/controllers/relay/relay.ts';
import { readSettings } from '../../../../core/model/settings.ts';
import { readLease } from '../../../../core/store/lease.ts';
import { loadSnapshot } from '../../../../core/store/snapshot.ts';
import { VirtualClock } from '../../../../sim/clock.ts';
import { FakeBucket } from '../../../../sim/cloud/bucket.ts';
import { FakeBus } from '../../../../sim/cloud/bus.ts';
import { FakeTables } from '../../../../sim/cloud/tables.ts';
import { ApiServer } from '../../../../sim/cluster/api-server.ts';
import { FakeKube } from '../../../../sim/cluster/kube.ts';
import { seededRandom } from '../../../../sim/random.ts';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const LIFETIME = 15 * MINUTE;
export const SNAPSHOT_WAKES = ['ManifestsChanged', 'ProvisionRequested', 'DisruptionRequested'];

const ignore = () => {};
export const refuse = () => {
  throw new Error('unavailable');
};

export class Rig {
  clock = new VirtualClock();
  tables = new FakeTables();
  bucket = new FakeBucket();
  /** Each wake with its time, and the snapshot that was current when it was sent. */
  sent = [];
  requests = [];
  /** Each has `done`, `stop()` and `kill()`. */
  relays = [];
  /** Sees each Kubernetes request, and throws to fail it. */
  admit = ignore;

  constructor(objects = [], seed = 1) {
    this.api = new ApiServer(this.clock, objects);
    this.kube = new FakeKube(this.api);
    this.kube.admit = (request) => {
      this.requests.push(request);
      this.admit(request);
    };
    this.context = {
      settings: readSettings({ CLUSTER_NAME: 'test', DEPLOYMENT_ID: 'test', AWS_REGION: 'us-east-1' }),
      clock: this.clock,
      random: seededRandom(seed),
      log: { debug: ignore, info: ignore, warn: ignore, error: ignore },
      metrics: { emit: ignore },
      kube: this.kube,
      tables: this.tables,
      bucket: this.bucket,
      bus: new FakeBus(),
      queues: { send: async (wakes) => this.#record(wakes) },
      relay: { start: async () => this.clock.after(2 * SECOND, () => this.start()) },
    };
  }

  start() {
    const stopping = new AbortController();
    const relay = { done: false, killed: false, stop: () => stopping.abort() };
    relay.kill = () => {
      relay.killed = true;
    };
    const ports = ['kube', 'tables', 'bucket', 'queues', 'relay'].map((name) => [
      name,
      mortal(this.context[name], relay),
    ]);
    const options = {
      holder: `relay-${this.relays.length}`,
      deadline: this.clock.now() + LIFETIME,
      signal: stopping.signal,
    };
    relay.result = runRelay({ ...this.context, ...Object.fromEntries(ports) }, options)
      .catch((error) => error)
      .finally(() => {
        relay.done = true;
      });
    this.relays.push(relay);
    return relay;
  }

  /** Starts a relay, lets it go quiet, and forgets what it has done so far. */
  async settled() {
    this.start();
    await this.clock.runFor(5 * SECOND);
    this.sent = [];
    this.requests = [];
    return this;
  }

  /** The wakes of the next while, as `type name`. */
  async wakesWithin(ms) {
    const from = this.sent.length;
    await this.clock.runFor(ms);
    return this.sent
      .slice(from)
      .map(({ type, nodeName, claimName }) => `${type} ${nodeName ?? claimName ?? ''}`.trim());
  }

  get(kind, name) {
    return this.api.all(kind).find(({ metadata }) => metadata.name === name);
  }

  lease() {
    return readLease(this.tables);
  }

  snapshot() {
    return loadSnapshot(this.context);
  }

  async age() {
    return this.clock.now() - (await this.snapshot()).currentAt;
  }

  #record(wakes) {
    const { snapshotKey } = this.tables.items('state').find(({ pk }) => pk === 'RELAY') ?? {};
    for (const { queue, message } of wakes) this.sent.push({ ...message, queue, at: this.clock.now(), snapshotKey });
  }
}

/** A killed relay's calls never return, as when Lambda stops it. */
function mortal(port, relay) {
  return new Proxy(port, {
    get:
      (target, name) =>
      (...args) =>
        relay.killed ? new Promise(ignore) : target[name](...args),
  });
}
