/** How the commands that read a deployment write times and money. */

import { DAY_MS, formatDuration, HOUR_MS, MINUTE_MS } from '../../core/kubernetes/duration.ts';

/** At most two units, as in `kubectl get`. */
export function formatAge(ms: number): string {
  if (ms < HOUR_MS) return formatDuration(ms);
  if (ms < DAY_MS) return formatDuration(ms - (ms % MINUTE_MS));
  const hours = Math.floor((ms % DAY_MS) / HOUR_MS);
  return `${Math.floor(ms / DAY_MS)}d${hours > 0 ? `${hours}h` : ''}`;
}

export function formatMoney(amount: number, decimals = 2): string {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return amount.toLocaleString('en-US', { style: 'currency', currency: 'USD', ...digits });
}

export function formatRate(perHour: number | undefined): string {
  return perHour === undefined ? 'no price' : `${formatMoney(perHour, 4)}/h`;
}

export function indented(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}
