/** A `Date` from any realm in milliseconds since 1970, or `NaN` for anything else. */
export function epochMs(date: unknown): number {
  try {
    return Date.prototype.getTime.call(date);
  } catch {
    return Number.NaN;
  }
}

/** A valid `Date` in ISO form. */
export function isoText(date: unknown): string | undefined {
  const time = epochMs(date);
  return Number.isNaN(time) ? undefined : new Date(time).toISOString();
}
