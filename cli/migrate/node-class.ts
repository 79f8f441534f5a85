import type { Draft } from './draft.ts';
import { convertSelectors } from './selectors.ts';

const FAMILY = ['spec', 'amiFamily'];
const IMAGES = ['spec', 'amiSelectorTerms'];
const METADATA_OPTIONS = ['spec', 'metadataOptions'];
const HOP_LIMIT = [...METADATA_OPTIONS, 'httpPutResponseHopLimit'];
const OLD_HOP_LIMIT = 2;
const ALIASED_FAMILIES = ['AL2', 'AL2023', 'Bottlerocket', 'Windows2019', 'Windows2022', 'Windows2025'];
const UBUNTU_DISKS = [
  { deviceName: '/dev/sda1', rootVolume: true, ebs: { volumeSize: '20Gi', volumeType: 'gp3', encrypted: true } },
];

export function convertNodeTemplate(draft: Draft): void {
  // An inline provider could name its own type, and a template inherited the fields.
  for (const field of ['apiVersion', 'kind']) draft.remove(['spec', field]);
  draft.fill(FAMILY, 'AL2');
  convertImages(draft);
  if (draft.has(['spec', 'launchTemplate'])) {
    const fix =
      "remove it, and write the template's image, security groups, profile, disks and user data as fields here.";
    draft.refuse(['spec', 'launchTemplate'], 'v1 cannot use a launch template of your own.', fix);
  }
  if (!draft.has(['spec', 'instanceProfile']) && !draft.has(['spec', 'role'])) {
    // biome-ignore lint/suspicious/noTemplateCurlyInString: it is for the user, or envsubst, to fill in
    draft.set(['spec', 'instanceProfile'], '${DEFAULT_INSTANCE_PROFILE}');
    draft.note(
      ['spec', 'instanceProfile'],
      "the profile came from Karpenter's setting aws.defaultInstanceProfile, which v1 lacks. A placeholder stands for it.",
      "write the profile's name, or replace the field with role.",
    );
  }
  // A template's defaults held only if it had no metadataOptions at all. Otherwise EC2's own did.
  if (!draft.has(METADATA_OPTIONS)) draft.set(HOP_LIMIT, OLD_HOP_LIMIT);
  else if (!draft.has(HOP_LIMIT) || !draft.has([...METADATA_OPTIONS, 'httpTokens'])) {
    const cause = 'options left out here were up to EC2 and the image. v1 requires tokens and allows one hop.';
    draft.note(METADATA_OPTIONS, cause, 'write httpTokens and httpPutResponseHopLimit as your nodes have them.');
  }
}

export function convertBetaClass(draft: Draft): void {
  convertImages(draft);
  draft.fill(HOP_LIMIT, OLD_HOP_LIMIT);
}

/** Older spellings, which also turn up in files that say v1. */
export function respellClass(draft: Draft): void {
  convertSelectors(draft);
  const family = draft.text(FAMILY) ?? '';
  if (draft.has(IMAGES) || !ALIASED_FAMILIES.includes(family)) return;
  draft.set(IMAGES, [{ alias: `${family.toLowerCase()}@latest` }]);
  if (family !== 'AL2') return;
  draft.note(
    FAMILY,
    'al2@latest keeps the images as they were, but there are none for Kubernetes 1.33 or later.',
    'move to AL2023 or Bottlerocket.',
  );
}

function convertImages(draft: Draft): void {
  if (Array.isArray(draft.get(IMAGES)) && !draft.has([...IMAGES, 0])) draft.remove(IMAGES);
  respellClass(draft);
  if (draft.text(FAMILY) !== 'Ubuntu') return;
  if (!draft.has(IMAGES))
    draft.refuse(FAMILY, 'v1 does not look up Ubuntu images.', 'select the images by ID or name, and convert again.');
  // Ubuntu's images take the same user data as AL2's.
  draft.set(FAMILY, 'AL2');
  draft.fill(['spec', 'blockDeviceMappings'], UBUNTU_DISKS);
}
