// Calls the gateway, with the token that this browser keeps.

/** @import { BlobRef } from "./types.js" */

export const TOKEN_KEY = "agent-vault-token";

export class ApiError extends Error {
  /**
   * @param {number} status 0 if no answer came.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export const statusOf = (error) => (error instanceof ApiError ? error.status : -1);

/** @param {unknown} error */
export const isTransient = (error) => [0, 429, 502, 503, 504].includes(statusOf(error));

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * @param {string} path
 * @param {RequestInit} options
 * @param {string | null} token
 */
export async function request(path, options = {}, token = localStorage.getItem(TOKEN_KEY)) {
  const headers = {
    "Content-Type": "application/json",
    ...(token && { Authorization: `Bearer ${token}` }),
  };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new ApiError(0, "The gateway cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401 && token && token === localStorage.getItem(TOKEN_KEY)) {
    localStorage.removeItem(TOKEN_KEY);
    dispatchEvent(new Event("token-refused"));
  }
  const body = await response.json().catch(() => ({}));
  throw new ApiError(
    response.status,
    body.error ?? `The gateway answered with status ${response.status}.`,
  );
}

/** @param {Response} response */
const readJson = (response) =>
  response.json().catch(() => {
    throw new ApiError(0, "The gateway's response was truncated.");
  });

/**
 * @param {string} path
 * @param {AbortSignal} [signal]
 */
export const get = (path, signal) => request(path, { signal }).then(readJson);

/**
 * @param {string} path
 * @param {object} body
 */
export const post = (path, body = {}) =>
  request(path, { method: "POST", body: JSON.stringify(body) }).then(readJson);

/**
 * @param {string} taskId
 * @param {BlobRef} blob
 * @param {AbortSignal} [signal]
 * @returns {Promise<string>}
 */
export async function readBlob(taskId, blob, signal) {
  try {
    return (await get(`/blob/${taskId}/${blob.hash}`, signal)).text;
  } catch (error) {
    throw statusOf(error) === 409
      ? new ApiError(409, "This content was erased. The ledger records the erasure.")
      : error;
  }
}

/** `crypto.randomUUID` is missing on plain HTTP, except at localhost. */
export const newRequestId = () => `web-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;
