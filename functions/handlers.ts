/** The six handlers, apart from their adapters, so that the simulator runs the same ones as Lambda. */

import middy from '@middy/core';
import { disrupt } from '../core/controllers/disrupt/disrupt.ts';
import { handleNotice } from '../core/controllers/interruption/notices.ts';
import { handleLifecycle } from '../core/controllers/lifecycle/lifecycle.ts';
import { provision } from '../core/controllers/provision/provision.ts';
import type { MemoryUse } from '../core/controllers/relay/memory-watch.ts';
import { runRelay } from '../core/controllers/relay/relay.ts';
import { sweep } from '../core/controllers/sweep/sweep.ts';
import { disruptionRequested, lifecycleMessage, provisionRequested, sweepMessage } from '../events/messages.ts';
import { awsNotice } from '../events/notices.ts';
import { type GetContext, MIDDY_OPTIONS, type QueueHandler, queueHandler } from './queue-handler.ts';

export function relayHandler(
  getContext: GetContext,
  memoryUse?: () => MemoryUse,
): middy.MiddyfiedHandler<unknown, void> {
  return middy<unknown, void>(MIDDY_OPTIONS).handler(async (_event, invocation) => {
    const context = await getContext();
    const deadline = context.clock.now() + invocation.getRemainingTimeInMillis();
    // A retried asynchronous invocation keeps its request ID, and must not pass for the lease's holder.
    const holder = `${invocation.awsRequestId}/${Math.floor(context.random() * 2 ** 32).toString(16)}`;
    await runRelay(context, { holder, deadline, memoryUse });
  });
}

export function provisionHandler(getContext: GetContext): QueueHandler {
  return queueHandler(getContext, provisionRequested, provision);
}

export function lifecycleHandler(getContext: GetContext): QueueHandler {
  return queueHandler(getContext, lifecycleMessage, handleLifecycle);
}

export function interruptionHandler(getContext: GetContext): QueueHandler {
  return queueHandler(getContext, awsNotice, handleNotice);
}

export function disruptHandler(getContext: GetContext): QueueHandler {
  return queueHandler(getContext, disruptionRequested, disrupt);
}

export function sweepHandler(getContext: GetContext): QueueHandler {
  return queueHandler(getContext, sweepMessage, sweep);
}
