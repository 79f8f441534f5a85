import { memo } from '../../core/base/memo.ts';
import type { Item, Write } from '../../core/ports/tables.ts';
import type { QueueName } from '../../events/messages.ts';
import { itemBytes } from '../cloud/tables.ts';

export type FunctionName = QueueName | 'relay';

export interface CallUsage {
  calls: number;
  /** Sent or received. Counted for the tables, the bucket, the queues and the bus. */
  bytes: number;
  /** What AWS bills: read or write units for the tables (indexes aside), events for the bus, and otherwise requests. */
  units: number;
}

interface FunctionUsage {
  invocations: number;
  coldStarts: number;
  /** Time spent waiting. Computing takes no virtual time. */
  durationMs: number;
  /** By operation, such as `tables.write`. */
  readonly calls: Map<string, CallUsage>;
}

type Size = Pick<CallUsage, 'bytes' | 'units'>;

const WRITE_UNIT_BYTES = 1024;
const READ_UNIT_BYTES = 4096;
const SQS_BATCH = 10;

/** What each function has used, for working out what the stack itself costs. */
export class Meter {
  readonly #usage = new Map<FunctionName, FunctionUsage>();

  of(functionName: FunctionName): FunctionUsage {
    return memo(this.#usage, functionName, () => ({
      invocations: 0,
      coldStarts: 0,
      durationMs: 0,
      calls: new Map(),
    }));
  }

  /** Calls of one operation, by all functions. */
  count(operation: string): number {
    return [...this.#usage.values()].reduce((total, { calls }) => total + (calls.get(operation)?.calls ?? 0), 0);
  }

  note(functionName: FunctionName, operation: string, args: readonly unknown[], result: unknown): void {
    const usage = memo(this.of(functionName).calls, operation, () => ({ calls: 0, bytes: 0, units: 0 }));
    const { bytes, units } = sizeOf(operation, args, result);
    usage.calls++;
    usage.bytes += bytes;
    usage.units += units;
  }
}

/** The gate passes each operation's own arguments and result, which is what the casts rely on. */
function sizeOf(operation: string, [first, second]: readonly unknown[], result: unknown): Size {
  switch (operation) {
    case 'tables.get':
      return readSize(result ? [result as Item] : []);
    case 'tables.query':
      return readSize((result as readonly Item[] | undefined) ?? []);
    case 'tables.write':
      return writeSize(first as readonly Write[]);
    case 'queues.send':
      return { bytes: JSON.stringify(first).length, units: Math.ceil((first as unknown[]).length / SQS_BATCH) };
    case 'bus.publish':
      return { bytes: JSON.stringify(first).length, units: (first as unknown[]).length };
    case 'bucket.put':
      return { bytes: (second as string[]).reduce((total, piece) => total + piece.length, 0), units: 1 };
    case 'bucket.get':
      return { bytes: (result as string | undefined)?.length ?? 0, units: 1 };
    default:
      return { bytes: 0, units: 1 };
  }
}

function readSize(items: readonly Item[]): Size {
  const bytes = items.reduce((total, item) => total + itemBytes(item), 0);
  return { bytes, units: Math.max(1, Math.ceil(bytes / READ_UNIT_BYTES)) };
}

/** A transaction costs double. */
function writeSize(writes: readonly Write[]): Size {
  const sizes = writes.map((write) => (write.kind === 'put' ? itemBytes(write.item) : 0));
  const units = sizes.reduce((total, bytes) => total + Math.max(1, Math.ceil(bytes / WRITE_UNIT_BYTES)), 0);
  return { bytes: sizes.reduce((total, bytes) => total + bytes, 0), units: writes.length > 1 ? 2 * units : units };
}
