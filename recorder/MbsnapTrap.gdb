# Prints each change to the value that Options.Trap names, with its line and stack. Build the game with -g, and run
#
#     gdb -batch -x MbsnapTrap.gdb -ex run --args GAME ARGUMENTS...
#
# The recorder calls MbsnapTrap with the value's address, again if it moves, and with null once the tick is over.
# docs/hunting.md is the manual. These are plain commands, since not every gdb has Python.

set pagination off
set width 0
set print thread-events off
# The recorder may be in a library that is not loaded yet.
set breakpoint pending on
# The Unreal plugin would otherwise break for a person at the debugger, which ends a run of this script.
set environment MBSNAP_TRAP_SCRIPT 1

# The number of the watchpoint, or 0 while there is none.
set $mbsnap_watchpoint = 0

# Take a copy of the watched bytes, to print as the old value after the next write.
define mbsnap-remember
    # One variable for each byte, since gdb would read an array only when it is printed.
    set $mbsnap_index = 0
    while $mbsnap_index < $mbsnap_size
        eval "set $mbsnap_byte%d = *(unsigned char*) ($mbsnap_address + $mbsnap_index)", $mbsnap_index
        set $mbsnap_index = $mbsnap_index + 1
    end
    if $mbsnap_size == 1
        set $mbsnap_integer = *(unsigned char*) $mbsnap_address
    end
    if $mbsnap_size == 2
        set $mbsnap_integer = *(short*) $mbsnap_address
    end
    if $mbsnap_size == 4
        set $mbsnap_integer = *(int*) $mbsnap_address
        set $mbsnap_float = *(float*) $mbsnap_address
    end
    if $mbsnap_size == 8
        set $mbsnap_integer = *(long long*) $mbsnap_address
        set $mbsnap_float = *(double*) $mbsnap_address
    end
end

# Print the remembered value after a label. The recorder gives no type, so each one of that size is shown.
define mbsnap-print
    printf "  %s ", $arg0
    if $mbsnap_size == 4
        printf "float %.9g, ", $mbsnap_float
    end
    if $mbsnap_size == 8
        printf "double %.17g, ", $mbsnap_float
    end
    if $mbsnap_size == 1 || $mbsnap_size == 2 || $mbsnap_size == 4 || $mbsnap_size == 8
        printf "integer %lld, ", $mbsnap_integer
    end
    printf "bytes"
    set $mbsnap_index = 0
    while $mbsnap_index < $mbsnap_size
        eval "printf \" %%02x\", $mbsnap_byte%d", $mbsnap_index
        set $mbsnap_index = $mbsnap_index + 1
    end
    printf "\n"
end

# Print the write that has just happened.
define mbsnap-print-write
    printf "\nmbsnap: write by thread %d\n", $_thread
    mbsnap-print "old"
    mbsnap-remember
    mbsnap-print "new"
    # The processor stops after the write, which is often in the next line already. One byte back is in the write.
    # With -c, the program counter is put back even if the stack cannot be read.
    set $pc = $pc - 1
    frame apply 1 -q -c backtrace
    set $pc = $pc + 1
end

# Watch $arg1 bytes at the address $arg0, in every thread.
define mbsnap-watch
    set $mbsnap_address = (unsigned long long) $arg0
    set $mbsnap_size = (int) $arg1
    # A processor watches four aligned words at most. Beyond that, gdb would step through the whole game.
    set $mbsnap_room = $mbsnap_address % 8 == 0 ? 32 : 8
    if $mbsnap_size > $mbsnap_room
        printf "mbsnap: only the first %d of %d bytes can be watched\n", $mbsnap_room, $mbsnap_size
        set $mbsnap_size = $mbsnap_room
    end
    printf "\nmbsnap: watching 0x%llx\n", $mbsnap_address
    mbsnap-remember
    mbsnap-print "now"
    eval "watch *(unsigned char (*)[%d]) %llu", $mbsnap_size, $mbsnap_address
    set $mbsnap_watchpoint = $bpnum
    commands
        silent
        mbsnap-print-write
        continue
    end
end

break MbsnapTrap
commands
    silent
    if $mbsnap_watchpoint
        delete $mbsnap_watchpoint
        set $mbsnap_watchpoint = 0
    end
    if Address
        mbsnap-watch Address Size
    else
        printf "\nmbsnap: the trap is over\n"
    end
    continue
end
