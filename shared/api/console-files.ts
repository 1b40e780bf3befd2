import { readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import type { Context, Hono } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import { codeOf } from '../core/errors.ts';
import type { SignIn } from './sign-in.ts';

/** Where the built console is, under `dist` and in the API function's bundle. */
export const CONSOLE_FOLDER = 'console';

const TYPES = new Map([
  ['.html', 'text/html; charset=utf-8'],
  ['.js', 'text/javascript; charset=utf-8'],
  ['.css', 'text/css; charset=utf-8'],
  ['.svg', 'image/svg+xml'],
]);

/** Serves the console from beside the API, so that both have one origin and it runs under one policy everywhere. */
export function addConsole(app: Hono, folder: string, signIn: SignIn): void {
  const self = ["'self'"];
  const headers = secureHeaders({
    contentSecurityPolicy: {
      defaultSrc: ["'none'"],
      scriptSrc: self,
      styleSrc: self,
      // The stylesheets draw their icons as data URLs.
      imgSrc: [...self, 'data:'],
      connectSrc: signIn.kind === 'cognito' ? [...self, signIn.url] : self,
      baseUri: ["'none'"],
      formAction: ["'none'"],
      frameAncestors: ["'none'"],
    },
  });
  app.get('/', headers, (context) => send(context, join(folder, 'index.html'), 'no-cache'));
  // An asset's name has the hash of its content.
  app.get('/assets/:file{[\\w-]+\\.[a-z]+}', headers, (context) =>
    send(context, join(folder, 'assets', context.req.param('file')), 'public, max-age=31536000, immutable'),
  );
}

async function send(context: Context, path: string, caching: string): Promise<Response> {
  try {
    const type = TYPES.get(extname(path)) ?? 'text/plain';
    return context.body(await readFile(path, 'utf8'), 200, {
      'Content-Type': type,
      'Cache-Control': caching,
    });
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
    return context.text('There is no such file. Reload the page, or in a checkout run "npm run build".', 404);
  }
}
