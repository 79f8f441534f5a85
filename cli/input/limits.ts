/** Input past any of these is refused at once. docs/commands.md lists them. */

export const MIB = 2 ** 20;

/** All files together. A JavaScript string holds little more. */
export const MAX_INPUT_BYTES = 400 * MIB;
/** YAML takes far longer to parse than JSON, and many times its size in memory. */
export const MAX_YAML_DOCUMENT_LENGTH = 16 * MIB;
/** Memory follows tokens rather than bytes. Ordinary manifests reach the limit on length first. */
export const MAX_YAML_DOCUMENT_TOKENS = 6_000_000;
export const MAX_FILES = 20_000;
/** Levels of lists and maps. The schemas inside large CRDs reach about 40. */
export const MAX_DEPTH = 200;
/** Values that the aliases of one file may stand for, in all. */
export const MAX_ALIASED_VALUES = 2_000_000;
/** Pods that all workloads together may ask for. Kubernetes itself supports 150,000. */
export const MAX_PODS = 500_000;
/** The `replicas` of one static NodePool. Kubernetes itself supports 5,000 nodes. */
export const MAX_STATIC_NODES = 10_000;
/** The most objects that one warning names. */
export const MAX_NAMES = 20;
