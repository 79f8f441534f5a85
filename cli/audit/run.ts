/** `tenon audit`: prints records or costs in the format that was asked for. */

import { describeError } from '../../core/base/errors.ts';
import type { Dimension } from '../../core/decide/reporting/allocation.ts';
import type { Context } from '../../core/ports/context.ts';
import type { Filter } from '../../core/store/audit-query.ts';
import type { AuditRecord } from '../../events/audit.ts';
import { readDimension } from '../costs/dimension.ts';
import { connect } from '../deployment/connect.ts';
import type { DeploymentOptions } from '../deployment/options.ts';
import { printDiagnostics } from '../diagnostics.ts';
import { RefusedInput } from '../errors.ts';
import { printJson, printLines } from '../terminal.ts';
import { BILL_COLUMNS, billText, readBill } from './bill.ts';
import { COST_COLUMNS, costsText, readCosts } from './costs.ts';
import { csvLine } from './csv.ts';
import { describeFilter, type FilterFlags, filterOf } from './filter.ts';
import { readLedger } from './ledger.ts';
import type { PeriodLength } from './periods.ts';
import { listRecords, RECORD_COLUMNS, recordsText } from './records.ts';

export interface AuditFlags extends DeploymentOptions, FilterFlags {
  readonly output: 'text' | 'json' | 'jsonl' | 'csv';
  readonly limit: number;
  readonly all?: boolean;
  readonly cost?: boolean;
  readonly by?: PeriodLength;
  readonly per?: string;
}

export async function runAudit(flags: AuditFlags): Promise<void> {
  const divider = flags.by ? '--by' : flags.per !== undefined && '--per';
  if (divider && !flags.cost) throw new RefusedInput(`${divider} divides a sum of costs`, 'add --cost.');
  const per = flags.per === undefined ? undefined : readDimension(flags.per);
  const { context } = await connect(flags);
  const now = context.clock.now();
  const filter = filterOf(flags, now, context.settings.auditRetentionDays);
  if (!flags.cost) return printRecords(context, filter, flags);
  if (filter.since > now) throw new RefusedInput('--since is in the future', 'costs are summed up to now.');
  await printCosts(context, filter, flags, per);
}

/** Text and JSON have both the pools' costs and the divided bill. CSV and JSON lines hold one kind of row. */
async function printCosts(context: Context, filter: Filter, flags: AuditFlags, per?: Dimension): Promise<void> {
  const { output, by = 'total' } = flags;
  if (output === 'csv' || output === 'jsonl') {
    if (per) return printRows(await readBill(context, filter, by, per), BILL_COLUMNS, output);
    return printRows(await readCosts(context, filter, by), COST_COLUMNS, output);
  }
  const ledger = filter.pool === undefined ? await readLedger(context, filter) : undefined;
  const costs = await readCosts(context, filter, by, ledger);
  // The history needs more access than the pools' costs do, and they are not to be lost for want of it.
  const bill = await readBill(context, filter, by, per ?? 'namespace', ledger).catch((error: unknown) => {
    if (per) throw error;
    printDiagnostics([
      { severity: 'warning', summary: 'the bill per namespace is left out', cause: describeError(error) },
    ]);
    return undefined;
  });
  if (output === 'json') printJson({ ...costs, bill });
  else if (!bill?.rows.length) printLines(costsText(costs));
  // In shadow mode the nodes cost money, and none has a claim.
  else printLines([...(costs.rows.length > 0 ? [...costsText(costs), ''] : []), ...billText(bill)]);
}

function printRows<Row>(
  { rows, notes }: { readonly rows: readonly Row[]; readonly notes: readonly string[] },
  columns: readonly (keyof Row)[],
  output: 'jsonl' | 'csv',
): void {
  if (output === 'csv') printLines([csvLine(columns)]);
  printLines(rows.map((row) => lineOf(row, columns, output)));
  printLines(notes, process.stderr);
}

/** JSON lines and CSV are printed as they are read, so an export of any length takes little memory. */
async function printRecords(context: Context, filter: Filter, { output, limit, all }: AuditFlags): Promise<void> {
  const records: AuditRecord[] = [];
  if (output === 'csv') printLines([csvLine(RECORD_COLUMNS)]);
  const next = await listRecords(context, filter, all ? Number.POSITIVE_INFINITY : limit, (record) => {
    if (output === 'csv' || output === 'jsonl') printLines([lineOf(record, RECORD_COLUMNS, output)]);
    else records.push(record);
  });
  if (output === 'json') return printJson({ records, next });
  const nothing = `There is no record ${describeFilter(filter, context.clock.now())}.`;
  if (output === 'text') printLines(records.length > 0 ? recordsText(records) : [nothing]);
  if (next) printLines([`There are more. Add --all, or --after ${next}`], process.stderr);
}

function lineOf<Row>(row: Row, columns: readonly (keyof Row)[], output: 'jsonl' | 'csv'): string {
  return output === 'csv' ? csvLine(columns.map((column) => row[column])) : JSON.stringify(row);
}
