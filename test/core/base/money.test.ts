import { expect, test } from 'vitest';
import { formatMoney, formatRate, formatRateChange } from '../../../core/base/money.ts';

test.each([
  [0, '$0.00', '$0.000/h', '$0.000/h'],
  [0.096, '$0.10', '$0.096/h', '+$0.096/h'],
  [-0.192, '-$0.19', '-$0.192/h', '-$0.192/h'],
  [0.0042, '$0.0042', '$0.0042/h', '+$0.0042/h'],
  [0.096 - 0.086, '$0.01', '$0.010/h', '+$0.010/h'],
  [0.3 - 0.1 - 0.2, '$0.00', '$0.000/h', '$0.000/h'],
  [1234567.891, '$1,234,567.89', '$1,234,567.891/h', '+$1,234,567.891/h'],
])('%d dollars read as %s, %s and %s', (dollars, ...expected) => {
  expect([formatMoney(dollars), formatRate(dollars), formatRateChange(dollars)]).toEqual(expected);
});
