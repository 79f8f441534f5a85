import { hasShared, SHARED } from '../../shared.ts';
import type { Scenario } from '../scenario.ts';
import { inflateAndDeflate } from '../steps.ts';

export default {
  summary: "Karpenter's example pool and workload go to 20 pods and back, under tenon's CRDs",
  skip: !hasShared && `it reads Karpenter's examples from ${SHARED}`,
  run: inflateAndDeflate,
} satisfies Scenario;
