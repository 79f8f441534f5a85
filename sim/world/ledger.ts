import { TAG } from '../../core/apis/kubernetes/names.ts';
import { memo } from '../../core/base/memo.ts';
import type { AuditEvent, AuditRecord } from '../../events/audit.ts';
import type { VirtualClock } from '../clock.ts';
import type { Machine } from '../cloud/machines.ts';
import type { FakeTables } from '../cloud/tables.ts';

export type Entry = AuditRecord & { readonly writtenAt: number };

/** What tenon says that it has decided, and when. Whether it had the right to is judged from the world. */
export class Ledger {
  readonly entries: Entry[] = [];
  readonly #bySubject = new Map<string | undefined, Entry[]>();
  readonly #listeners: ((entry: Entry) => void)[] = [];

  constructor(tables: FakeTables, clock: VirtualClock) {
    tables.onAudit = (item) => {
      const entry = { ...(item as unknown as AuditRecord), writtenAt: clock.now() };
      this.entries.push(entry);
      for (const subject of [entry.claimName, entry.instanceId]) {
        if (subject) memo(this.#bySubject, subject, () => []).push(entry);
      }
      for (const listener of this.#listeners) listener(entry);
    };
  }

  onEntry(listener: (entry: Entry) => void): void {
    this.#listeners.push(listener);
  }

  /** An instance that was running before the simulation began has no tag to say. */
  claimOf({ id, tags }: Machine): string | undefined {
    return tags[TAG.nodeClaim] ?? this.last(id, 'Adopted')?.claimName;
  }

  /** `subject` is a claim's name or an instance's ID. */
  of(subject: string | undefined): readonly Entry[] {
    return this.#bySubject.get(subject) ?? [];
  }

  first(subject: string | undefined, ...events: readonly AuditEvent[]): Entry | undefined {
    return this.of(subject).find(({ event }) => events.includes(event));
  }

  last(subject: string | undefined, ...events: readonly AuditEvent[]): Entry | undefined {
    return this.of(subject).findLast(({ event }) => events.includes(event));
  }
}
