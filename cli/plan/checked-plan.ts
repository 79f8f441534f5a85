import { planSoundly } from '../../core/provisioning/sound-plan.ts';
import type { Plan, PlanInput } from '../../core/scheduling/model.ts';
import type { Diagnostic } from '../errors.ts';

const FAULTS_SHOWN = 5;

/** The plan that the controller would commit, with an error if that is not the first one made. */
export function checkedPlan(input: PlanInput): { readonly plan: Plan; readonly errors: readonly Diagnostic[] } {
  const { plan, faults } = planSoundly(input);
  if (faults.length === 0) return { plan, errors: [] };
  const summary = 'the first plan failed its check, which is a fault in tenon; this one works around it';
  return { plan, errors: [{ severity: 'error', summary, cause: faults.slice(0, FAULTS_SHOWN).join('; ') }] };
}
