/** `tenon audit`: prints records or costs in the format that was asked for. */

import type { Context } from '../../core/ports/context.ts';
import type { Filter } from '../../core/store/audit-query.ts';
import type { AuditRecord } from '../../events/audit.ts';
import { connect } from '../deployment/connect.ts';
import type { DeploymentOptions } from '../deployment/options.ts';
import { RefusedInput } from '../errors.ts';
import { printJson, printLines } from '../terminal.ts';
import { COST_COLUMNS, costsText, type PeriodLength, readCosts } from './costs.ts';
import { csvLine } from './csv.ts';
import { describeFilter, type FilterFlags, filterOf } from './filter.ts';
import { listRecords, RECORD_COLUMNS, recordsText } from './records.ts';

export interface AuditFlags extends DeploymentOptions, FilterFlags {
  readonly output: 'text' | 'json' | 'jsonl' | 'csv';
  readonly limit: number;
  readonly all?: boolean;
  readonly cost?: boolean;
  readonly by?: PeriodLength;
}

export async function runAudit(flags: AuditFlags): Promise<void> {
  if (flags.by && !flags.cost) throw new RefusedInput('--by divides a sum of costs', 'add --cost.');
  const { context } = await connect(flags);
  const filter = filterOf(flags, context.clock.now(), context.settings.auditRetentionDays);
  await (flags.cost ? printCosts : printRecords)(context, filter, flags);
}

async function printCosts(context: Context, filter: Filter, { output, by = 'total' }: AuditFlags): Promise<void> {
  const costs = await readCosts(context, filter, by);
  if (output === 'json') return printJson(costs);
  if (output === 'text') return printLines(costsText(costs));
  if (output === 'csv') printLines([csvLine(COST_COLUMNS)]);
  printLines(costs.rows.map((row) => lineOf(row, COST_COLUMNS, output)));
  printLines(costs.notes, process.stderr);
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
