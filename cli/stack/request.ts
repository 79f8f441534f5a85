/** Reads the flags of `tenon stack`: which stack, where, and with what parameters. */

import { readFileSync } from 'node:fs';
import { parse, YAMLError } from 'yaml';
import * as z from 'zod';
import { describeError } from '../../core/base/errors.ts';
import { SettingsError } from '../../core/model/settings.ts';
import { type Parameters, readParameters, splitPair } from '../../infra/stack/parameters.ts';
import type { DeploymentOptions } from '../deployment/options.ts';
import { findTarget, type Target, targetOf } from '../deployment/target.ts';
import { RefusedInput } from '../errors.ts';
import type { OutputOptions } from '../options.ts';

const parameterFile = z.record(z.string(), z.union([z.string(), z.array(z.string())])).nullable();

export interface StackFlags extends DeploymentOptions, OutputOptions {
  readonly params?: string;
  readonly param?: readonly string[];
  readonly unset?: readonly string[];
}

export interface StackRequest {
  readonly region: string;
  readonly profile?: string;
  /** The parameters that were given, each as `name=value`. */
  readonly pairs: readonly string[];
  /** From those alone. */
  readonly parameters: Parameters;
}

/** What to take where no flag says. A command that changes an account has none. */
interface Defaults {
  readonly cluster?: string;
  readonly region?: string;
}

/** Flags win over the file. The kubeconfig's current context and `AWS_REGION` are never taken for an answer. */
export function readRequest(flags: StackFlags, defaults: Defaults = {}): StackRequest {
  return refusingBadValues(() => {
    const given = [...(flags.params ? pairsIn(flags.params) : []), ...(flags.param ?? []), ...unsetPairs(flags)];
    const cluster = flags.cluster || new Map(given.map(splitPair)).get('clusterName') || undefined;
    const { clusterName, region = defaults.region, profile } = locate({ ...flags, cluster }, defaults);
    if (!region) throw unnamed();
    const pairs = [...given, `clusterName=${clusterName}`];
    return { region, profile, pairs, parameters: readParameters(pairs, { partial: true }) };
  });
}

export function refusingBadValues<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof SettingsError ? new RefusedInput(error.message) : error;
  }
}

function unsetPairs({ unset = [], param = [] }: StackFlags): string[] {
  const given = new Map(param.map(splitPair));
  const names = unset.flatMap((list) => list.split(',')).map((name) => name.trim());
  const unclear = names.find((name) => name.includes('=') || given.get(name));
  if (unclear) throw new RefusedInput(`--unset ${unclear}: it is also given a value`, 'either set it or unset it.');
  return names.map((name) => `${name}=`);
}

function locate(options: DeploymentOptions, defaults: Defaults): Target {
  if (options.context) return findTarget(options);
  const cluster = options.cluster ?? defaults.cluster;
  if (!cluster) throw unnamed();
  return targetOf({ ...options, cluster }, undefined, process.env);
}

function unnamed(): RefusedInput {
  return new RefusedInput(
    'name the cluster and its region',
    'give --cluster prod --region eu-west-1, or an EKS context with --context.',
  );
}

function pairsIn(path: string): string[] {
  const result = parameterFile.safeParse(readYaml(path));
  if (!result.success)
    throw new RefusedInput(`${path}: each line must be "name: value", where a value is text or a list`);
  return Object.entries(result.data ?? {}).map(([name, value]) => `${name}=${[value].flat().join(',')}`);
}

function readYaml(path: string): unknown {
  try {
    // Every value stays text, so that a cluster named 007 or 1e3 keeps its name.
    return parse(readFileSync(path, 'utf8'), { schema: 'failsafe' });
  } catch (error) {
    const verb = error instanceof YAMLError ? 'is not valid YAML' : 'cannot be read';
    // The parser's lines after the first draw the place, which the first gives in numbers.
    throw new RefusedInput(`${path} ${verb}: ${describeError(error).split(':\n')[0]}`);
  }
}
