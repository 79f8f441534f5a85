import { closestWord } from '../core/base/spelling.ts';
import { readSettings, SETTING_NAMES, type Settings, SettingsError, variableOf } from '../core/model/settings.ts';
import { RefusedInput } from './errors.ts';

/** Giving such an object in a file is as good as turning its gate on. */
export const GATES_WITH_FILES = ['NodeOverlay', 'StaticCapacity'];

/**
 * Reads the arguments of `--set`, by a setting's name or its variable's. `gates` are on unless they are turned off.
 * The environment is not read, so that the same command gives the same result anywhere.
 */
export function settingsFrom(
  assignments: readonly string[],
  given: { readonly region: string; readonly gates?: readonly string[] },
): Settings {
  const variables: Record<string, string> = {
    CLUSTER_NAME: 'preview',
    DEPLOYMENT_ID: 'preview',
    AWS_REGION: given.region,
    FEATURE_GATES: (given.gates ?? []).map((gate) => `${gate}=true`).join(),
  };
  for (const assignment of assignments) {
    const [variable, value] = parseAssignment(assignment);
    const isList = variable === 'FEATURE_GATES' || variable === 'CLUSTER_LIMITS';
    variables[variable] = isList ? `${variables[variable] ?? ''},${value}` : value;
  }
  try {
    return readSettings(variables);
  } catch (error) {
    throw error instanceof SettingsError ? new RefusedInput(error.message, 'correct the value after --set.') : error;
  }
}

function parseAssignment(assignment: string): [variable: string, value: string] {
  const [name = '', ...value] = assignment.split('=');
  if (value.length === 0) throw new RefusedInput(`--set ${assignment} has no value`, 'write --set name=value.');
  const setting = SETTING_NAMES.find((candidate) => candidate === name || variableOf(candidate) === name);
  if (setting) return [variableOf(setting), value.join('=')];
  const meant = closestWord(name, SETTING_NAMES);
  throw new RefusedInput(
    `there is no setting "${name}"`,
    meant ? `did you mean "${meant}"?` : `use one of ${SETTING_NAMES.join(', ')}.`,
  );
}
