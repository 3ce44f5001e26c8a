# Loads CANN once. The entrypoint, every bash and the image's Python read this.
if [ -n "${BASH_VERSION:-}" ] && [ -z "${CAIRN_CANN_LOADED:-}" ]; then
  export CAIRN_CANN_LOADED=1
  # In a function, so that CANN's scripts do not see the caller's arguments.
  cairn_load_cann() {
    local script
    for script in /usr/local/Ascend/{ascend-toolkit,cann-*/share/info/ascendnpu-ir/bin,nnal/atb}/set_env.sh; do
      if [ -r "$script" ]; then . "$script"; fi
    done
  }
  cairn_load_cann
  unset -f cairn_load_cann
fi
