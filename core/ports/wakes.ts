/** The messages that ask for a provisioning or a disruption pass. */

import type { Wake } from './runtime.ts';

export const WAKE_PROVISION: Wake = { queue: 'provision', message: { type: 'ProvisionRequested' } };
export const WAKE_DISRUPT: Wake = { queue: 'disrupt', message: { type: 'DisruptionRequested' } };
