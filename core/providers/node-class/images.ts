/** Resolves an EC2NodeClass's `amiSelectorTerms` to images. */

import { LABEL } from '../../apis/kubernetes/names.ts';
import type { Requirement } from '../../apis/kubernetes/objects.ts';
import type { NodeClass } from '../../apis/manifests/node-class.ts';
import { compareText, firstOfEach } from '../../base/collections.ts';
import { canonicalJson } from '../../base/digest.ts';
import { aliasParameters, whyUnsupported } from '../../decide/launch/aliases.ts';
import type { Image } from '../../model/resolved-class.ts';
import type { Account, ImageQuery, ImageRecord } from '../../ports/account.ts';
import type { Context } from '../../ports/context.ts';
import type { Finding } from './finding.ts';

type Terms = NodeClass['spec']['amiSelectorTerms'];
type Images = Finding<readonly Image[]>;

interface Match {
  readonly record: ImageRecord;
  /** Besides its architecture. */
  readonly use: readonly Requirement[];
}

const ARCHITECTURES: Readonly<Record<string, string>> = { x86_64: 'amd64', arm64: 'arm64' };
/** Anyone can publish an image under any name, so a name alone is looked up only among these. */
const TRUSTED_OWNERS = ['self', 'amazon'];

export function aliasOf({ spec }: NodeClass): string | undefined {
  return spec.amiSelectorTerms.find(({ alias }) => alias)?.alias;
}

/** A missing parameter is skipped. One that cannot be read is thrown, since doing without it would change the images. */
export async function resolveAlias(
  { account, settings, clock }: Context,
  alias: string,
  kubernetes: string,
): Promise<Images> {
  const unsupported = whyUnsupported(alias, kubernetes);
  if (unsupported) return fault('UnsupportedAlias', `spec.amiSelectorTerms[0].alias: ${unsupported}`);

  const prefix = settings.ssmPrefix.replace(/\/$/, '');
  const parameters = aliasParameters(alias, kubernetes);
  const ids = await Promise.all(parameters.map(({ path }) => imageIdAt(account, `${prefix}${path}`)));
  const records = await findByIds(account, ids);
  const matches = parameters.flatMap(({ uses }, index) =>
    records.filter(({ id }) => id === ids[index]).flatMap((record) => uses.map((use) => ({ record, use }))),
  );
  const value = bestImages(matches, clock.now());
  if (value.length > 0) return { value };
  return fault(
    'AMINotFound',
    `spec.amiSelectorTerms[0].alias: SSM has no image for ${alias} on Kubernetes ${kubernetes}, such as at ` +
      `${prefix}${parameters[0]?.path}. Fix: pin a version that was released for it, or use @latest.`,
  );
}

/** Whether EC2 has withdrawn or deprecated any of these since they were resolved. */
export async function haveImagesLapsed({ account, clock }: Context, images: readonly Image[]): Promise<boolean> {
  const records = await findByIds(
    account,
    images.map(({ id }) => id),
  );
  return images.some(({ id, deprecated }) => {
    const record = records.find((one) => one.id === id);
    return !record || isDeprecated(record, clock.now()) !== deprecated;
  });
}

export async function resolveImageTerms({ account, clock }: Context, terms: Terms): Promise<Images> {
  const ids = await Promise.all(
    terms.map(({ id, ssmParameter }) => id ?? (ssmParameter && imageIdAt(account, ssmParameter))),
  );
  const searches = terms.filter(({ id, ssmParameter }) => !id && !ssmParameter).map(searchOf);
  const found = await Promise.all([findByIds(account, ids), ...searches.map((query) => account.findImages(query))]);
  const value = bestImages(
    found.flat().map((record) => ({ record, use: [] })),
    clock.now(),
  );
  if (value.length > 0) return { value };
  return fault(
    'AMINotFound',
    'spec.amiSelectorTerms: no available x86_64 or arm64 image matches. ' +
      'Fix: correct the terms, and set owner for an image that another account shares by name.',
  );
}

function searchOf({ name, owner, tags }: Terms[number]): ImageQuery {
  const usualOwners = name ? TRUSTED_OWNERS : undefined;
  return { name, tags, owners: owner ? [owner] : usualOwners };
}

async function imageIdAt(account: Account, parameter: string): Promise<string | undefined> {
  const value = (await account.getParameter(parameter))?.trim();
  return value?.startsWith('ami-') ? value : undefined;
}

async function findByIds(account: Account, maybeIds: readonly (string | undefined)[]): Promise<ImageRecord[]> {
  const ids = [...new Set(maybeIds.flatMap((id) => id || []))];
  return ids.length > 0 ? account.findImages({ ids }) : [];
}

/** One image for each set of requirements: not deprecated if possible, then the newest. They are given newest first. */
function bestImages(matches: readonly Match[], now: number): Image[] {
  const images = matches.flatMap(({ record, use }) => {
    const arch = ARCHITECTURES[record.architecture];
    if (!arch) return [];
    const requirements: Requirement[] = [{ key: LABEL.arch, operator: 'In', values: [arch] }, ...use];
    return { ...record, deprecated: isDeprecated(record, now), requirements };
  });
  const ranked = images.toSorted(
    (a, b) =>
      Number(a.deprecated) - Number(b.deprecated) ||
      b.createdAt - a.createdAt ||
      compareText(b.name, a.name) ||
      compareText(a.id, b.id),
  );
  return firstOfEach(ranked, ({ requirements }) => canonicalJson(requirements))
    .sort((a, b) => b.createdAt - a.createdAt || compareText(a.id, b.id))
    .map(({ id, name, deprecated, requirements }) => ({ id, name, deprecated, requirements }));
}

function isDeprecated({ deprecatedAt }: ImageRecord, now: number): boolean {
  return deprecatedAt !== undefined && deprecatedAt <= now;
}

function fault(reason: string, message: string): Images {
  return { value: [], fault: { reason, message } };
}
