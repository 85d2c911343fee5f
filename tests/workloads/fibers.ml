(* OCaml 5 runs C code, OCaml code and each effect handler's fiber on stacks of their own. Many
   fibers of each kind take turns, and each kind of work has just one caller.
   Usage: fibers SECONDS *)
open Effect.Deep

type _ Effect.t += Yield : unit Effect.t

let keep x = ignore (Sys.opaque_identity x)
let[@inline never] rec fib n = if n < 2 then n else fib (n - 1) + fib (n - 2)
let[@inline never] computes () = keep (fib 20)
let[@inline never] formats () = for i = 1 to 300 do keep (string_of_int i) done

(* A call that cannot allocate keeps OCaml's stack pointer in a register. *)
let[@inline never] hashes () =
  for _ = 1 to 1000 do keep (Hashtbl.hash "a string of some length") done
let[@inline never] rec descends n =
  if n = 0 then (keep (float_of_string "1.25e100"); 0) else 1 + descends (n - 1)
let[@inline never] rec parses n =
  if n = 0 then (for _ = 1 to 200 do keep (descends 1) done; 0) else 1 + parses (n - 1)
let[@inline never] deep () = keep (parses 700)

let ready = Queue.create ()
let[@inline never] repeats work = while true do work (); Effect.perform Yield done

let[@inline never] spawn work =
  try_with repeats work
    { effc = fun (type a) (request : a Effect.t) ->
        match request with
        | Yield -> Some (fun (k : (a, unit) continuation) ->
            Queue.add (fun () -> continue k ()) ready)
        | _ -> None }

let[@inline never] schedules seconds =
  while Sys.time () < seconds do for _ = 1 to 20 do Queue.take ready () done done

let () =
  for _ = 1 to 10 do List.iter spawn [ computes; formats; hashes; deep ] done;
  schedules (float_of_string Sys.argv.(1));
  keep ()
