/** Flags that several commands share. Each function gives a fresh option for `command.addOption`. */

import { Option } from 'commander';

export interface OutputOptions {
  readonly output: 'text' | 'json';
}

export interface InputOptions {
  readonly filename?: readonly string[];
  readonly catalog?: string;
  readonly set?: readonly string[];
}

export interface AccessOptions {
  readonly context?: string;
  readonly region?: string;
  readonly profile?: string;
}

export function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

export function filesOption(): Option {
  const help = 'manifests: a file, a folder, or - for standard input (repeatable)';
  return new Option('-f, --filename <path>', help).argParser(collect);
}

export function outputOption(formats: readonly string[] = ['text', 'json']): Option {
  return new Option('-o, --output <format>', 'output format').choices(formats).default('text');
}

export function catalogOption(): Option {
  return new Option('--catalog <file>', 'instance types and prices, in place of the bundled table');
}

export function setOption(): Option {
  const help = 'change a setting, such as preferencePolicy=Ignore (repeatable)';
  return new Option('--set <name=value>', help).argParser(collect);
}

export function contextOption(): Option {
  return new Option('--context <name>', 'kubeconfig context, in place of the current one');
}

export function regionOption(): Option {
  return new Option('--region <region>', 'AWS region');
}

export function profileOption(): Option {
  return new Option('--profile <name>', 'AWS profile');
}

/** Text for `command.addHelpText('after', ...)`, from pairs of a purpose and a command line. */
export function examples(...pairs: readonly (readonly [purpose: string, command: string])[]): string {
  return `\nExamples:\n${pairs.map(([purpose, command]) => `  # ${purpose}\n  ${command}`).join('\n\n')}`;
}
