module shop
  private
  public total
  integer, volatile :: sink
contains
  subroutine add(n)
    sink = sink * 3 + n
  end subroutine

  subroutine total(n)
    call add(n)
  end subroutine
end module

program main
  use shop
  call total(3)
end program
