/** The instance types and prices of one region, and how a file of them is read. */

import * as z from 'zod';
import type { Problem, Reading } from '../apis/manifests/reading.ts';
import { type InstanceRecord, instanceRecordSchema } from './instance-record.ts';

export interface CatalogOffering {
  readonly instanceType: string;
  readonly zone: string;
  readonly capacityType: 'spot' | 'on-demand';
  /** Dollars an hour, above 0. Absent when EC2 offers the type but its price is not known. */
  readonly price?: number;
}

/** What one region sells. As JSON, this is the file that `--catalog` reads. */
export interface Catalog {
  readonly version: 1;
  readonly region: string;
  /** A date, or a date and time. */
  readonly pricedAt: string;
  readonly instanceTypes: readonly InstanceRecord[];
  readonly offerings: readonly CatalogOffering[];
  /**
   * Set on the bundled table, which knows no region. Its types are taken to be sold in every zone,
   * and a type that it lacks may well exist.
   */
  readonly bundled?: true;
}

/** A file of the wrong kind has a problem in each of thousands of entries. */
const MAX_PROBLEMS = 10;
const EXPORT_AGAIN = 'correct it, or write the file again with `tenon catalog export`.';

export const catalogSchema = z.object({
  version: z.literal(1),
  region: z.string().min(1),
  pricedAt: z.string().refine((text) => !Number.isNaN(Date.parse(text)), 'expected a date such as 2026-07-20'),
  instanceTypes: z.array(instanceRecordSchema).min(1),
  offerings: z
    .array(
      z.object({
        instanceType: z.string(),
        zone: z.string().min(1),
        capacityType: z.enum(['spot', 'on-demand']),
        price: z.number().positive('expected a price above 0, or none if it is unknown').optional(),
      }),
    )
    .min(1),
});

let compiled: typeof catalogSchema | undefined;

export function readCatalog(raw: unknown): Reading<Catalog> {
  // Every cold start reads thousands of entries, which repays compiling the schema.
  compiled ??= z.compile(catalogSchema);
  const parsed = compiled.safeParse(raw);
  const problems = parsed.success
    ? inconsistenciesOf(parsed.data)
    : parsed.error.issues.map(({ path, message }) => problemAt(path, `${message}.`));
  if (parsed.success && problems.length === 0) return { ok: true, value: parsed.data };
  return { ok: false, problems: problems.slice(0, MAX_PROBLEMS) };
}

/** What the schema cannot see: entries that repeat, or name a type that is not listed. */
export function inconsistenciesOf({ instanceTypes, offerings }: Catalog): Problem[] {
  const problems: Problem[] = [];
  const soldAs = new Map<string, Set<string>>();
  instanceTypes.forEach(({ InstanceType: name }, index) => {
    if (soldAs.has(name)) problems.push(problemAt(['instanceTypes', index], `${name} is listed twice.`));
    soldAs.set(name, new Set());
  });
  offerings.forEach(({ instanceType, zone, capacityType }, index) => {
    const seen = soldAs.get(instanceType);
    const way = `${capacityType} in ${zone}`;
    if (!seen) problems.push(problemAt(['offerings', index], `${instanceType} is not among instanceTypes.`));
    else if (seen.has(way)) problems.push(problemAt(['offerings', index], `${instanceType} ${way} is listed twice.`));
    else seen.add(way);
  });
  return problems.slice(0, MAX_PROBLEMS);
}

function problemAt(path: readonly PropertyKey[], cause: string): Problem {
  return { path: path.map((step) => (typeof step === 'number' ? step : String(step))), cause, fix: EXPORT_AGAIN };
}

export function zonesOf(catalog: Catalog): string[] {
  return [...new Set(catalog.offerings.map(({ zone }) => zone))].sort();
}

export const CATALOG_PARTS = ['types', 'onDemandPrices', 'spotPrices'] as const;
export type CatalogPart = (typeof CATALOG_PARTS)[number];
