/** Writes lines of CSV. */

import { stringify } from 'csv-stringify/sync';
import { printable } from '../terminal.ts';

/** One line, in which no text can be taken for a spreadsheet's formula or a terminal's control code. */
export function csvLine(cells: readonly unknown[]): string {
  const flat = cells.map((cell) => (typeof cell === 'string' ? printable(cell) : cell));
  return stringify([flat], { escape_formulas: true, eof: false });
}
