import { contextOf } from './context.ts';
import { interruptionHandler } from './handlers.ts';

export const handler = interruptionHandler(contextOf('interruption', []));
