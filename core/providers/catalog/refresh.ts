/** Keeps the stored catalog fresh. Each part has its own schedule, so that one failing API holds up no other. */

import { digest } from '../../base/digest.ts';
import { HOUR_MS, MINUTE_MS } from '../../base/time.ts';
import { CATALOG_PARTS, type CatalogPart } from '../../model/catalog.ts';
import type { Context } from '../../ports/context.ts';
import {
  CURRENT_CATALOG_KEY,
  describeTime,
  type PartRecord,
  type RefreshRecord,
  readRefreshRecord,
  readStoredCatalog,
  SUPPLIED_CATALOG_KEY,
  saveRefreshRecord,
} from '../../store/catalog.ts';
import { type Fetched, fetchCatalog, pricingRegionOf } from './fetch.ts';

const INTERVAL_MS: Readonly<Record<CatalogPart, number>> = {
  types: 12 * HOUR_MS,
  onDemandPrices: 12 * HOUR_MS,
  spotPrices: HOUR_MS,
};
const FIRST_RETRY_MS = 2 * MINUTE_MS;
const MAX_RETRY_MS = HOUR_MS;
const NO_FILE = 'the Pricing API is not used here, and the bucket has no usable file from `tenon catalog upload`';

type Refresher = Pick<Context, 'settings' | 'clock' | 'log' | 'tables' | 'bucket' | 'market'>;

/** Call it every minute. It acts only when a part is due, and a part that fails keeps its last good data. */
export async function refreshCatalog(context: Refresher): Promise<void> {
  const { tables, log } = context;
  const now = context.clock.now();
  const before = await readRefreshRecord(context);
  const due = CATALOG_PARTS.filter((part) => (before.parts[part]?.dueAt ?? now) <= now);
  if (due.length === 0) return;
  // Recorded as a failure beforehand, so that a refresh that kills its function backs off too, and none overlap.
  const claimed = await saveRefreshRecord(
    tables,
    withParts(before, due, (part) => failed(before.parts[part], now)),
  );
  if (!claimed) return;

  const { parts, failures, stored } = await refreshParts(context, before, due);
  const after = withParts({ ...claimed, digest: stored }, parts, (part) => {
    const error = failures[part];
    if (error === undefined) return { refreshedAt: now, dueAt: now + INTERVAL_MS[part], failures: 0 };
    const lastRefreshed = describeTime(before.parts[part]?.refreshedAt);
    log.warn('failed refreshing the catalog, keeping the last good data', { part, error, lastRefreshed });
    return { ...failed(before.parts[part], now), error };
  });
  await saveRefreshRecord(tables, after);
}

async function refreshParts(
  context: Refresher,
  record: RefreshRecord,
  due: readonly CatalogPart[],
): Promise<{ parts: readonly CatalogPart[]; failures: Fetched['failures']; stored: string | undefined }> {
  const { settings, market, clock, bucket, log } = context;
  const region = settings.awsRegion;
  const usesApi = !settings.isolatedVpc && pricingRegionOf(region) !== undefined;
  const previous = await readStoredCatalog(context, CURRENT_CATALOG_KEY);
  const wantsFile = !usesApi || record.parts.onDemandPrices?.refreshedAt === undefined;
  const supplied = wantsFile ? await readStoredCatalog(context, SUPPLIED_CATALOG_KEY) : undefined;

  const parts = previous ? due : CATALOG_PARTS;
  const asked = parts.filter((part) => usesApi || part !== 'onDemandPrices');
  const fetched = await fetchCatalog(market, { region, now: clock.now(), parts: asked, previous, supplied });
  const failures: Fetched['failures'] = {
    ...fetched.failures,
    ...(!usesApi && !supplied && { onDemandPrices: NO_FILE }),
  };
  if (!fetched.catalog) {
    for (const part of parts) failures[part] ??= 'there are no instance types to price';
    return { parts, failures, stored: undefined };
  }
  const text = JSON.stringify(fetched.catalog);
  const stored = digest(text);
  if (!previous || stored !== record.digest) {
    await bucket.put(CURRENT_CATALOG_KEY, [text]);
    log.info('updated the catalog', { parts, instanceTypes: fetched.catalog.instanceTypes.length });
  }
  return { parts, failures, stored };
}

function failed(part: PartRecord | undefined, now: number): PartRecord {
  const failures = (part?.failures ?? 0) + 1;
  return { ...part, failures, dueAt: now + Math.min(MAX_RETRY_MS, FIRST_RETRY_MS * 2 ** (failures - 1)) };
}

function withParts(
  record: RefreshRecord,
  parts: readonly CatalogPart[],
  recordOf: (part: CatalogPart) => PartRecord,
): RefreshRecord {
  return { ...record, parts: { ...record.parts, ...Object.fromEntries(parts.map((part) => [part, recordOf(part)])) } };
}
