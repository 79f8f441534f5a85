/** An EC2NodeClass's AMI family, as written or as its alias implies. */

export const AMI_FAMILIES = [
  'AL2',
  'AL2023',
  'Bottlerocket',
  'Custom',
  'Windows2019',
  'Windows2022',
  'Windows2025',
] as const;
export type AmiFamily = (typeof AMI_FAMILIES)[number];

export interface FamilyChoice {
  readonly amiFamily?: AmiFamily;
  readonly amiSelectorTerms: readonly { readonly alias?: string }[];
}

/** The family that an alias such as `al2023@latest` belongs to. */
export function aliasFamily({ amiSelectorTerms }: FamilyChoice): AmiFamily | undefined {
  const name = amiSelectorTerms.find(({ alias }) => alias !== undefined)?.alias?.split('@')[0];
  return AMI_FAMILIES.find((family) => family.toLowerCase() === name);
}

export function effectiveFamily(spec: FamilyChoice): AmiFamily {
  return spec.amiFamily ?? aliasFamily(spec) ?? 'Custom';
}
