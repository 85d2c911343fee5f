module Cart = struct
  let[@inline never] sub__total n = n * 3
end

let[@inline never] ( +! ) a b = Cart.sub__total a + b
let () = print_int (List.length (List.rev [ Sys.opaque_identity 1 +! 2 ]))
