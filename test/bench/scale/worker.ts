/**
 * One worker function in a process of its own, with its real context. DynamoDB and S3 go through their real adapters.
 * The other ports, and the clock, are the parent's simulated ones.
 */

import { setTimeout } from 'node:timers/promises';
import { ServiceError } from '../../../core/base/errors.ts';
import { contextOf } from '../../../functions/context.ts';
import {
  disruptHandler,
  interruptionHandler,
  lifecycleHandler,
  provisionHandler,
  sweepHandler,
} from '../../../functions/handlers.ts';
import { accountPort, bucketPort, fleetPort, marketPort } from '../../../functions/ports.ts';
import { processCpuMs } from '../cost/computing.ts';
import { peakMb } from '../support/function-process.ts';

const name = process.argv[2];
const waiting = new Map();
let [now, callCount, activeBeforeMs] = [0, 0, 0];
/** In this invocation. The handler's clock is ahead of the world's by as much, so that its own time limits work. */
const computedMs = () => Math.floor(performance.eventLoopUtilization().active - activeBeforeMs);

function call(port: string, method: string, args: unknown[]) {
  return new Promise((resolve, reject) => {
    waiting.set(++callCount, { resolve, reject });
    process.send({ id: callCount, port, method, args });
  });
}

const remote = (port: string) =>
  new Proxy(
    {},
    {
      get:
        (_, method) =>
        (...args) =>
          call(port, method, args),
    },
  );
const context = {
  ...(await contextOf(name, [bucketPort, fleetPort, accountPort, marketPort])()),
  ...Object.fromEntries(['kube', 'queues', 'bus', 'fleet', 'account', 'market'].map((port) => [port, remote(port)])),
  clock: {
    now: () => now + computedMs(),
    // A wait that can be called off is a time limit on other work, for which the world stands still.
    sleep: (ms, signal) =>
      signal ? setTimeout(ms, undefined, { signal }).catch(() => {}) : call('clock', 'sleep', [ms]),
  },
};
const HANDLERS = { disruptHandler, interruptionHandler, lifecycleHandler, provisionHandler, sweepHandler };
const handler = HANDLERS[`${name}Handler`](() => context);

process.on('message', async (message) => {
  ({ now } = message);
  if (message.event) {
    const before = processCpuMs();
    activeBeforeMs = performance.eventLoopUtilization().active;
    const response = await handler(message.event, { functionName: name });
    return process.send({ response, computedMs: computedMs(), cpuMs: processCpuMs() - before, peakMb: peakMb() });
  }
  const { resolve, reject } = waiting.get(message.id);
  waiting.delete(message.id);
  if (message.error) reject(new ServiceError(message.error.code, message.error.message));
  else resolve(message.value);
});
process.on('disconnect', () => process.exit());
process.send({});
