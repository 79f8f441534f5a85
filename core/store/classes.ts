import type { Fault, ResolvedClass } from '../model/resolved-class.ts';
import type { Context } from '../ports/context.ts';
import type { Item } from '../ports/tables.ts';

const PARTITION = 'CLASS';
const FORMAT = 1;

/** The reads that are not repeated every minute. */
export type SlowRead =
  'access' | 'securityGroups' | 'imageTerms' | 'aliasImages' | 'alias' | 'profile' | 'placementGroup' | 'dryRun';
export type ReadTimes = Readonly<Partial<Record<SlowRead, number>>>;

/** How far the dry run has come in the list of launches that the class's pools could make. */
export interface DryRunSearch {
  /** A digest of the pools, subnets and images that the list follows from. */
  readonly inputs: string;
  readonly next: number;
  /** How many in a row have been denied. */
  readonly denied: number;
  readonly passed?: boolean;
  readonly fault?: Fault;
}

export interface StoredClass {
  readonly resolved: ResolvedClass;
  /** When each last succeeded. */
  readonly readAt: ReadTimes;
  /** Resolved without creating anything, so its profile may not exist. */
  readonly readOnly: boolean;
  readonly search?: DryRunSearch;
  readonly revision: number;
}

type Store = Pick<Context, 'tables'>;

export async function loadResolvedClasses(context: Store): Promise<Map<string, ResolvedClass>> {
  const stored = await loadStoredClasses(context);
  return new Map([...stored].map(([name, { resolved }]) => [name, resolved]));
}

export async function loadResolvedClass({ tables }: Store, name: string): Promise<ResolvedClass | undefined> {
  const item = await tables.get('state', { pk: PARTITION, sk: name });
  return item && fromItem(item).resolved;
}

export async function loadStoredClasses({ tables }: Store): Promise<Map<string, StoredClass>> {
  const stored = new Map<string, StoredClass>();
  for await (const page of tables.query({ table: 'state', partition: PARTITION })) {
    for (const item of page) stored.set(item.sk, fromItem(item));
  }
  return stored;
}

/** `revision` is that of the item that was read, or 0. False if another refresh has written it since. */
export async function saveClass(
  { tables }: Store,
  { resolved, readAt, readOnly, search, revision }: StoredClass,
): Promise<boolean> {
  // As text, since DynamoDB keeps neither the order of a map's keys nor more than 32 levels of them.
  const fields = { format: FORMAT, revision: revision + 1, resolved: JSON.stringify(resolved), readAt, readOnly };
  const item = { pk: PARTITION, sk: resolved.name, ...fields, ...(search && { search: JSON.stringify(search) }) };
  return (await tables.write([{ table: 'state', kind: 'put', item, ifRevision: revision }])) === 'written';
}

export async function forgetClass({ tables }: Store, { resolved, revision }: StoredClass): Promise<boolean> {
  const key = { pk: PARTITION, sk: resolved.name };
  return (await tables.write([{ table: 'state', kind: 'delete', key, ifRevision: revision }])) === 'written';
}

function fromItem({ sk, format, resolved, readAt, readOnly, search, revision }: Item): StoredClass {
  if (format !== FORMAT) throw new Error(`stored EC2NodeClass ${sk} has format ${format}; this tenon reads ${FORMAT}`);
  return {
    resolved: JSON.parse(String(resolved)),
    readAt,
    readOnly,
    revision,
    ...(search !== undefined && { search: JSON.parse(String(search)) }),
  } as StoredClass;
}
