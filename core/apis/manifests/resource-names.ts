import { closestWord } from '../../base/spelling.ts';

const CONTAINER_RESOURCES = ['cpu', 'memory', 'ephemeral-storage'];

/** Undefined if a resource can have this name. One that is not Kubernetes' own, nor among `others`, needs a domain. */
export function fixForResourceName(name: string, others: readonly string[] = []): string | undefined {
  const known = [...CONTAINER_RESOURCES, ...others];
  if (known.includes(name) || name.includes('/') || name.startsWith('hugepages-')) return undefined;
  const meant = closestWord(name, known);
  // `gpu` is one letter from `cpu`, and is never meant as that.
  if (meant && !/^gpus?$/i.test(name)) return `did you mean "${meant}"?`;
  return `use one of ${known.join(', ')}, or a name with a domain, such as nvidia.com/gpu.`;
}
