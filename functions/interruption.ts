import { contextOf } from './context.ts';
import { interruptionHandler } from './handlers.ts';
import { busPort } from './ports.ts';

export const handler = interruptionHandler(contextOf('interruption', [busPort]));
