import { checkPlan } from '../../core/checking/check-plan.ts';
import type { Plan, PlanInput } from '../../core/scheduling/model.ts';
import { planNodes } from '../../core/scheduling/plan.ts';

const FAULTS_SHOWN = 5;

/** The controller commits no plan that the checker refuses, so a preview shows none either. */
export function checkedPlan(input: PlanInput): Plan {
  const plan = planNodes(input);
  const faults = checkPlan(input, plan);
  if (faults.length === 0) return plan;
  throw new Error('the plan failed its own check, which is a fault in tenon', {
    cause: faults.slice(0, FAULTS_SHOWN).join('; '),
  });
}
