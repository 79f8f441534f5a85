/** The flags that `npm run package`, `deploy` and `remove` share. */

import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { parse, YAMLError } from 'yaml';
import * as z from 'zod';
import { SettingsError } from '../core/settings.ts';
import { PARAMETER_NAMES, type Parameters, readParameters } from '../infra/stack/parameters.ts';

const REFUSED_INPUT = 2;

const parameterFile = z.record(z.string(), z.union([z.string(), z.array(z.string())])).nullable();

export interface StackOptions {
  readonly cluster?: string;
  readonly region?: string;
  readonly params?: string;
  readonly param?: readonly string[];
}

export function stackCommand(name: string): Command {
  return new Command(`npm run ${name} --`)
    .addHelpText('after', `\nParameters (docs/deploying.md explains them):\n  ${PARAMETER_NAMES.join('\n  ')}`)
    .option('--cluster <name>', "the EKS cluster's name")
    .option('--region <region>', "the cluster's region")
    .option('--params <file>', 'a YAML file of stack parameters')
    .option('--param <name=value>', 'a stack parameter; may repeat', (pair, earlier: string[] = []) => [
      ...earlier,
      pair,
    ]);
}

/** Flags win over the file. Exits with a message if any parameter is invalid. */
export function readStackOptions(command: Command): { pairs: string[]; parameters: Parameters } {
  const { cluster, params, param = [] } = command.opts<StackOptions>();
  try {
    const pairs = [...(params ? pairsIn(params) : []), ...param, ...(cluster ? [`clusterName=${cluster}`] : [])];
    return { pairs, parameters: readParameters(pairs) };
  } catch (error) {
    if (!(error instanceof SettingsError)) throw error;
    return command.error(`error: ${error.message}`, { exitCode: REFUSED_INPUT });
  }
}

/** For commands that change an account, where neither the cluster nor the region is ever guessed. */
export function readTarget(command: Command): { region: string; pairs: string[]; parameters: Parameters } {
  const { region } = command.opts<StackOptions>();
  const { pairs, parameters } = readStackOptions(command);
  if (region && pairs.some((pair) => /^clusterName=\S/.test(pair))) return { region, pairs, parameters };
  const example = `${command.name()} --cluster prod --region eu-west-1`;
  return command.error(`error: name the cluster and its region, as in: ${example}`, { exitCode: REFUSED_INPUT });
}

function pairsIn(path: string): string[] {
  const result = parameterFile.safeParse(readYaml(path));
  if (!result.success)
    throw new SettingsError(`${path}: each line must be "name: value", where a value is text or a list`);
  return Object.entries(result.data ?? {}).map(([name, value]) => `${name}=${[value].flat().join(',')}`);
}

function readYaml(path: string): unknown {
  try {
    // Every value stays text, so that a cluster named 007 or 1e3 keeps its name.
    return parse(readFileSync(path, 'utf8'), { schema: 'failsafe' });
  } catch (error) {
    const verb = error instanceof YAMLError ? 'is not valid YAML' : 'cannot be read';
    throw new SettingsError(`${path} ${verb}: ${error instanceof Error ? error.message : error}`);
  }
}
