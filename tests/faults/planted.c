/* Forwards the C API to REAL_LIBRARY, with the one fault that PLANTED_FAULT names as kind:subject.
 * shim.py generates forwarding.inc and compiles this. The real library is opened privately, so its own
 * calls of the C API never meet the fault. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *kind = "", *subject = "", *detail = ""; /* from kind:subject.detail */
static bool is_planted;

static bool is_chosen(const char *wanted_kind, const char *wanted_subject) {
  bool chosen = !strcmp(kind, wanted_kind) && (!wanted_subject || !strcmp(subject, wanted_subject));
  is_planted |= chosen;
  return chosen;
}

static void took_effect(void) {
  static bool noted;
  const char *path = getenv("PLANTED_FAULT_EFFECT");
  if (!noted && path) close(open(path, O_CREAT | O_WRONLY, 0600));
  noted = true;
}

static const char *misspelt(const char *text) {
  char *copy = NULL;
  return text && asprintf(&copy, "?%s", text + (*text != 0)) >= 0 ? copy : text;
}

#include "forwarding.inc"

static bool is_ok(TF_Status *status) { return real_TF_GetCode(status) == TSL_OK; }

static void swallow(TF_Status *status) {
  if (!status || is_ok(status)) return;
  took_effect();
  real_TF_SetStatus(status, TSL_OK, "");
}

#include "planted_ops.inc"
#include "planted_dlpack.inc"

__attribute__((constructor)) static void start(void) {
  char *fault = getenv("PLANTED_FAULT");
  if (fault) {
    fault = strdup(fault);
    kind = strsep(&fault, ":");
    if (fault) subject = strsep(&fault, ".");
    if (fault) detail = fault;
  }
  if (is_chosen("load", "crash")) raise(SIGILL);
  if (is_chosen("load", "error")) fputs("E0000 00:00:1.000000 1 planted.cc:1] Registered twice\n", stderr);
  if (is_chosen("load", "onednn")) setenv("TF_ENABLE_ONEDNN_OPTS", "1", 1);

  void *library = dlopen(REAL_LIBRARY, RTLD_NOW | RTLD_LOCAL);
  if (library) {
    forward_to(library);
    plant_mechanical_fault();
    plant_op_fault();
    plant_dlpack_fault();
  }
  if (!library || (*kind && !is_planted)) {
    fprintf(stderr, "Cannot plant %s:%s: %s\n", kind, subject, library ? "no such fault" : dlerror());
    abort();
  }
}
