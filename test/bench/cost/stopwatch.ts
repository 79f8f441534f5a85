import type { FunctionName } from '../../../sim/lambda/meter.ts';
import type { World } from '../../../sim/world.ts';

export function processCpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/**
 * Runs the world, and gives the CPU time of each function's own code. The world goes in steps, each a timer and all that
 * it sets off. A function is charged from when a call of its own is answered, or else from the start of a step in which
 * it makes one, to the end of that step. So the simulated services' work is left out.
 */
export async function runTimed(
  { gate, clock }: Pick<World, 'gate' | 'clock'>,
  ms: number,
  readCpuMs = processCpuMs,
): Promise<Map<FunctionName, number>> {
  const spent = new Map<FunctionName, number>();
  let running: FunctionName | undefined;
  let since = readCpuMs();
  const turnTo = (next?: FunctionName): void => {
    const now = readCpuMs();
    if (running) spent.set(running, (spent.get(running) ?? 0) + now - since);
    [running, since] = [next, now];
  };
  const note = gate.meter.note.bind(gate.meter);
  gate.meter.note = (functionName, ...call) => {
    note(functionName, ...call);
    turnTo(functionName);
  };
  const stopWatching = gate.intercept(({ functionName }) => {
    running ??= functionName;
    return undefined;
  });
  await clock.runUntil(() => {
    turnTo();
    return false;
  }, ms);
  stopWatching();
  gate.meter.note = note;
  return spent;
}
