#!/usr/bin/env bash
# Keep the nightly job's history on a branch of `origin`, checked out as a worktree.
#   fetch            check the branch out, or start it
#   pack FILE        put the nights that the branch lacks into a tar file
#   push [FILE...]   add the nights of those files, then commit and push whatever is new
set -euo pipefail

folder=${TFCONFORM_HISTORY:-tfconform-history}
branch=nightly-history
identity=(-c user.name=tfconform -c user.email=tfconform@example.invalid)

fetch() {
  local listed commit
  # A remote that does not answer stops the script here, so it never passes for an empty history.
  listed=$(git ls-remote origin "refs/heads/$branch")
  if [[ -n $listed ]]; then
    git fetch --quiet --depth=1 origin "$branch"
    commit=FETCH_HEAD
  else
    commit=$(git "${identity[@]}" commit-tree -m "Start the history" "$(git mktree </dev/null)")
  fi
  git worktree add --quiet --detach "$folder" "$commit"
}

pack() {
  git -C "$folder" ls-files --others --exclude=.staging | (cd "$folder" && tar -cf - -T -) >"$1"
}

push() {
  local file
  for file in "$@"; do
    if [[ -f $file ]]; then tar -xf "$file" -C "$folder"; fi
  done
  git -C "$folder" add -- . ':(exclude)*/.staging/*'
  git -C "$folder" diff --cached --quiet ||
    git -C "$folder" "${identity[@]}" commit --quiet -m "Add the night of $(date -u +%F)"
  git -C "$folder" push --quiet origin "HEAD:refs/heads/$branch"
}

case ${1:-} in
  fetch | pack | push) "$@" ;;
  *)
    echo "Usage: $0 fetch | pack FILE | push [FILE...]" >&2
    exit 2
    ;;
esac
