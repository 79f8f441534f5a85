/** The checker never has to refuse a move's plan. The node then just stays, so nothing else would show it. */

import type { Evidence } from './evidence.ts';

export function watchPlans({ world: { gate }, report }: Evidence): void {
  gate.intercept(({ operation, args: [writes] }) => {
    if (operation !== 'tables.write' || !Array.isArray(writes)) return undefined;
    const stay = writes.find(({ item }) => item?.pk === 'STAY' && item.reason === 'PlanFailedCheck');
    if (stay) report('handler-error', `disrupt: ${stay.item.message}`);
    return undefined;
  });
}
